"""Reads AgentChat's messages."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from autogen_agentchat.base import Handoff, Response
from autogen_agentchat.messages import (
    BaseAgentEvent,
    BaseChatMessage,
    HandoffMessage,
    MultiModalMessage,
)

from cadmas._text import text_of

Message = BaseAgentEvent | BaseChatMessage
Item = Message | Response


def text_in(messages: Iterable[Message]) -> str:
    """Return what the messages say, without events, images or a handoff's stock phrase."""
    return "\n".join(filter(None, map(_text, messages)))


def request_in(task: Sequence[BaseChatMessage]) -> str:
    """Return the words of whoever spoke last in a task, which may hold a whole history."""
    last = takewhile(lambda message: message.source == task[-1].source, reversed(task))
    return text_in(reversed(list(last)))


def _text(message: Message) -> str:
    if isinstance(message, MultiModalMessage):
        return text_of(message.content)
    if isinstance(message, HandoffMessage):
        own = "" if message.content == _stock_phrase(message.target) else message.content
        return text_of([said_before(message), own])
    return text_of(message.to_model_text()) if isinstance(message, BaseChatMessage) else ""


def said_before(handoff: HandoffMessage) -> str:
    """Return what an agent wrote in the reply that also handed off."""
    return text_of([getattr(entry, "thought", None) or entry.content for entry in handoff.context])


def redirected(handoff: HandoffMessage, target: str) -> HandoffMessage:
    """Return the handoff as it would have been made to another agent."""
    stock = handoff.content == _stock_phrase(handoff.target)
    content = _stock_phrase(target) if stock else handoff.content
    return handoff.model_copy(update={"target": target, "content": content})


def _stock_phrase(target: str) -> str:
    return Handoff(target=target).message
