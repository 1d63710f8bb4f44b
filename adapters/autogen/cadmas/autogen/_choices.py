"""Puts the sidecar's choice of an agent in place of a model's: an agent's, or a selector's."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage

from cadmas._errors import never_raises
from cadmas._outage import is_refusal
from cadmas._recorder import current, current_turn
from cadmas._specialists import Handoffs, call_id, is_written, tool_for
from cadmas._turn import Turn
from cadmas.autogen._agents import handoffs_of
from cadmas.autogen._messages import Message
from cadmas.autogen._run import Stream, handled_run


def tap_model(agent: object) -> None:
    """Triage an agent's first model call of a turn.

    The agent then makes the handoff itself, so its history is as if the model had chosen.
    """
    if not isinstance(agent, AssistantAgent) or "_call_llm" in vars(agent):
        return
    own = agent._call_llm

    def call_llm(*given: Any, **arguments: Any) -> Stream:
        turn = current_turn()
        if turn and turn.agent == agent.name:
            return _triaged(turn, agent, lambda: own(*given, **arguments))
        return own(*given, **arguments)

    vars(agent)["_call_llm"] = call_llm


async def _triaged(turn: Turn, agent: AssistantAgent, call: Callable[[], Stream]) -> Stream:
    reach, written = {specialist.name: specialist for specialist in turn.specialists}, None
    handoffs = {t: reach[h.target] for t, h in handoffs_of(agent).items() if h.target in reach}
    with never_raises("a triage call was not skipped"):
        written = await _skipped(turn, agent, handoffs)
    if written:
        yield written
        return
    try:
        async with aclosing(call()) as stream:
            async for item in stream:
                yield await _corrected(turn, handoffs, item)
    except Exception as error:
        # Only the triage's own history holds a written call, so only its provider can refuse one.
        if not (is_refusal(error) and await _forget_written_calls(agent)):
            raise
        if (recorder := current()) and recorder.watch:
            recorder.watch.seen.refused.add(("skip", turn.model))
        async with aclosing(call()) as stream:
            async for item in stream:
                yield item


async def _skipped(turn: Turn, agent: AssistantAgent, handoffs: Handoffs) -> CreateResult | None:
    if not (handoffs and turn.may_skip(only_hands_off=True)):  # first, as listing can be slow
        return None
    tools = [tool for workbench in agent._workbench for tool in await workbench.list_tools()]
    if not (to := await turn.skip(only_hands_off=not tools)):
        return None
    return CreateResult(
        finish_reason="function_calls",
        content=[FunctionCall(call_id(), "{}", tool_for(to, handoffs))],
        usage=RequestUsage(prompt_tokens=0, completion_tokens=0),
        cached=False,
    )


async def _corrected(turn: Turn, handoffs: Handoffs, item: object) -> object:
    if not (isinstance(item, CreateResult) and isinstance(item.content, list)):
        return item
    with never_raises("a handoff was not corrected"):
        if len(item.content) == 1 and (proposed := handoffs.get(item.content[0].name)):
            to = await turn.correct(proposed.name, item.thought or "")
            call = FunctionCall(item.content[0].id, "{}", tool_for(to, handoffs))
            return item if to == proposed.name else item.model_copy(update={"content": [call]})
    return item


async def _forget_written_calls(agent: AssistantAgent) -> bool:
    """Take the calls that Cadmas wrote, and their results, out of a history. Say if it had any."""

    def written(message: dict[str, Any]) -> bool:
        parts = (part for part in message["content"] if isinstance(part, dict))
        return any(is_written(part.get("id") or part.get("call_id")) for part in parts)

    state = await agent.model_context.save_state()
    kept = [message for message in state.get("messages", ()) if not written(message)]
    await agent.model_context.load_state({**state, "messages": kept})
    return len(kept) < len(state.get("messages", ()))


@dataclass
class Selection:
    """One choice of a speaker. Pools that need the selector model's choice first wait in it."""

    waiting: list[Callable[[str], Awaitable[str | None]]] = field(default_factory=list)
    # Whether the model failed to name a speaker, so that the team fell back on any.
    unnamed: bool = False


selection: ContextVar[Selection | None] = ContextVar("cadmas_selection", default=None)


async def routed_selection(own: Any, manager: Any, thread: Sequence[Message]) -> Any:
    """Show the pools whom the model chose, which a selector_func runs too early to see."""
    token = selection.set(begun := Selection())
    try:
        speakers = await own(manager, thread)
    finally:
        selection.reset(token)
    for pool in begun.waiting:
        if chosen := await pool(speakers if isinstance(speakers, str) else speakers[0]):
            manager._previous_speaker = chosen
            return [chosen]
    return speakers


def noted_mentions(own: Any, *arguments: Any) -> Any:
    mentions = own(*arguments)
    if begun := selection.get():
        begun.unnamed = not mentions
    return mentions


async def triaged_selection(
    own: Any, manager: Any, roles: str, eligible: list[str], *rest: Any
) -> Any:
    """Triage the model's part in a SelectorGroupChat's choice. A selector_func is left alone."""
    run, turn = handled_run(), None
    with never_raises("a triage call was not skipped"):
        turn = run.manager(eligible) if run and run.recorder.watch else None
    if turn and (to := await turn.skip(only_hands_off=True)):
        return to
    named = await own(manager, roles, eligible, *rest)
    return await turn.correct(named) if turn else named
