"""Reads AgentChat's agents and messages."""

from collections.abc import Iterable, Mapping

from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.base import ChatAgent, Handoff, Response
from autogen_agentchat.messages import (
    BaseAgentEvent,
    BaseChatMessage,
    HandoffMessage,
    MultiModalMessage,
)

from cadmas._router import Member
from cadmas._text import text_of

Message = BaseAgentEvent | BaseChatMessage
Item = Message | Response


def member(agent: ChatAgent) -> Member:
    if not isinstance(agent, ChatAgent):
        raise TypeError(
            f"a pool's members must be chat agents, not {type(agent).__name__}; "
            "to make a team a member, wrap it in a SocietyOfMindAgent"
        )
    # AgentChat has no public way to read an agent's model.
    arguments = getattr(getattr(agent, "_model_client", None), "_create_args", {})
    human = isinstance(agent, UserProxyAgent)
    return Member(agent.name, agent.description, arguments.get("model"), human)


def handoffs_of(agent: object) -> Mapping[str, Handoff]:
    """Return an agent's handoffs by the names of their tools, if it declares any."""
    return getattr(agent, "_handoffs", {})


def has_tools(agent: object) -> bool:
    return bool(getattr(agent, "_tools", None))


def text_in(messages: Iterable[Message]) -> str:
    """Return what the messages say, without events, images or a handoff's stock phrase."""
    return "\n".join(filter(None, map(_text, messages)))


def _text(message: Message) -> str:
    if isinstance(message, MultiModalMessage):
        return text_of(message.content)
    if isinstance(message, HandoffMessage):
        own = "" if message.content == _stock_phrase(message.target) else message.content
        return text_of([said_before(message), own])
    return text_of(message.to_model_text()) if isinstance(message, BaseChatMessage) else ""


def said_before(handoff: HandoffMessage) -> str:
    """Return what an agent wrote in the reply that also handed off."""
    said = [getattr(entry, "thought", None) or entry.content for entry in handoff.context]
    return text_of(said)


def redirected(handoff: HandoffMessage, target: str) -> HandoffMessage:
    """Return the handoff as it would have been made to another agent."""
    stock = handoff.content == _stock_phrase(handoff.target)
    content = _stock_phrase(target) if stock else handoff.content
    return handoff.model_copy(update={"target": target, "content": content})


def _stock_phrase(target: str) -> str:
    return Handoff(target=target).message
