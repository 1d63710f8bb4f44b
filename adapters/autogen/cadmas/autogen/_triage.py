"""Puts the sidecar's choice of a specialist in place of a model's, where `watch` allows it."""

import functools
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams._group_chat._selector_group_chat import SelectorGroupChatManager
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage

from cadmas._options import never_raises
from cadmas._triage import call_id, tool_for
from cadmas.autogen._chat import Chat, chat_calling, handler, running, unwrapped


def tap_model(agent: AssistantAgent) -> None:
    """Pass an agent's first model call of a turn through its team's Chat.

    The agent then makes the handoff itself, so its history is as if the model had chosen.
    """
    if "_call_llm" in vars(agent):
        return
    call_llm = agent._call_llm

    def triaged(**arguments: Any) -> AsyncGenerator[Any, None]:
        stream = call_llm(**arguments)
        chat = chat_calling(agent.name)
        if chat and chat.by_handoffs and unwrapped(chat.participants[agent.name]) is agent:
            return _triaged(chat, agent, stream)
        return stream

    vars(agent)["_call_llm"] = triaged


async def _triaged(
    chat: Chat, agent: AssistantAgent, stream: AsyncGenerator[Any, None]
) -> AsyncGenerator[Any, None]:
    async with aclosing(stream):
        instead = None
        with never_raises("a triage call was not skipped"):
            instead = await _skipped(chat, agent)
        if instead:
            yield instead
            return
        async for item in stream:
            result = item
            if isinstance(item, CreateResult):
                with never_raises("a handoff was not corrected"):
                    result = await _corrected(chat, agent, item)
            yield result


async def _skipped(chat: Chat, agent: AssistantAgent) -> CreateResult | None:
    triage = chat.conversation.triage
    if not triage.may_skip(only_hands_off=True):  # asked first, since listing tools can be slow
        return None
    handoffs = chat.handoffs(agent.name, agent)
    tools = [tool for workbench in agent._workbench for tool in await workbench.list_tools()]
    if not triage.may_skip(only_hands_off=not tools):
        return None
    if not (to := await triage.skip_async(list(handoffs.values()))):
        return None
    return CreateResult(
        finish_reason="function_calls",
        content=[FunctionCall(call_id(), "{}", tool_for(to, handoffs))],
        usage=RequestUsage(prompt_tokens=0, completion_tokens=0),
        cached=False,
    )


async def _corrected(chat: Chat, agent: AssistantAgent, result: CreateResult) -> CreateResult:
    handoffs = chat.handoffs(agent.name, agent)
    calls = result.content
    if isinstance(calls, str) or len(calls) != 1 or calls[0].name not in handoffs:
        return result
    proposed = handoffs[calls[0].name].name
    triage = chat.conversation.triage
    to = await triage.correct_async(proposed, list(handoffs.values()), said=result.thought or "")
    if to == proposed:
        return result
    call = FunctionCall(calls[0].id, "{}", tool_for(to, handoffs))
    return result.model_copy(update={"content": [call]})


@functools.cache
def instrument_selector() -> None:
    """Wrap the model's part in a SelectorGroupChat's choice. A selector_func is left alone."""
    manager: Any = SelectorGroupChatManager
    select = manager._select_speaker

    @functools.wraps(select)
    async def triaged(self: Any, roles: str, participants: list[str], max_attempts: int) -> Any:
        called = handler()
        chat = running.get(called.key) if called else None
        if not chat or chat.conversation.floor.holder:
            return await select(self, roles, participants, max_attempts)
        triage, specialists = chat.conversation.triage, chat.specialists(participants)
        with never_raises("a triage call was not skipped"):
            if triage.may_skip(only_hands_off=True, chooser=chat.chooser) and (
                to := await triage.skip_async(specialists, chooser=chat.chooser)
            ):
                return to
        named = await select(self, roles, participants, max_attempts)
        with never_raises("a choice was not corrected"):
            return await triage.correct_async(named, specialists, chooser=chat.chooser)
        return named

    manager._select_speaker = triaged
