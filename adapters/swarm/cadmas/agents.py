"""Learned routing for the OpenAI Agents SDK."""

import copy
import weakref
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from agents import (
    Agent,
    AgentHookContext,
    AgentHooks,
    Handoff,
    ItemHelpers,
    ModelResponse,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
    handoff,
)
from agents.lifecycle import AgentHooksBase
from pydantic_core import to_json
from typing_extensions import Unpack

from cadmas._async import off_loop
from cadmas._router import Member, Options, Router
from cadmas._run import Run
from cadmas._text import request_in, text_of
from cadmas._turn import Turn

__all__ = ["Run", "route_handoffs"]


@dataclass
class _Job:
    turn: Turn
    # A handoff to one of these gives the task back.
    back: Sequence[str]
    said: str = ""


# By run and agent. The contexts that a run's hooks get share nothing but their usage object.
_jobs: dict[tuple[int, str], _Job] = {}


def route_handoffs(
    source: Agent[Any], agents: Sequence[Agent[Any]], **options: Unpack[Options]
) -> None:
    """Send `source`'s handoffs to any of `agents` to the best of them.

    Each handoff keeps its tool name, input type, callback and filter. If
    `source` has none to these agents, it gains one to the first.
    """
    router = Router([_member(agent) for agent in agents], options)
    pool = {agent.name: agent for agent in agents}
    entries = list(source.handoffs)
    if not any(_target(entry) in pool for entry in entries):
        entries.append(agents[0])
    routed = [_routed(e, source, pool, router) if _target(e) in pool else e for e in entries]
    # No model sees these. They let a saved RunState find the agent that it stopped in.
    hidden = pool.keys() - {source.name, *map(_target, entries)}
    source.handoffs = routed + [_handoff(pool[name], enabled=False) for name in sorted(hidden)]


def _member(agent: Agent[Any]) -> Member:
    return Member(agent.name, agent.handoff_description, getattr(agent.model, "model", agent.model))


def _target(entry: Agent[Any] | Handoff[Any, Any]) -> str:
    return entry.agent_name if isinstance(entry, Handoff) else entry.name


def _handoff(agent: Agent[Any], *, enabled: bool = True) -> Handoff[Any, Any]:
    # The SDK turns each non-ASCII letter into "_", so that different names collide.
    name = None if agent.name.isascii() else f"transfer_to_{zlib.crc32(agent.name.encode()):08x}"
    return handoff(agent, tool_name_override=name, is_enabled=enabled)


def _routed(
    entry: Agent[Any] | Handoff[Any, Any],
    source: Agent[Any],
    pool: Mapping[str, Agent[Any]],
    router: Router,
) -> Handoff[Any, Any]:
    routed = copy.copy(entry) if isinstance(entry, Handoff) else _handoff(entry)
    invoke = routed.on_invoke_handoff

    async def reroute(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        proposed: Agent[Any] = await invoke(context, arguments)
        if proposed.name not in pool:
            return proposed
        turn = await off_loop(
            router.open,
            request_in(cast("list[Mapping[str, object]]", context.turn_input)),
            sender=source.name,
            proposed=proposed.name,
            barred=[source.name],
        )
        stays = turn.decision.agent in (None, proposed.name)
        chosen = proposed if stays else pool[turn.decision.agent or ""]
        if not isinstance(chosen.hooks, _Watch):
            chosen.hooks = _Watch(chosen.hooks or AgentHooks())
        key = id(context.usage), chosen.name
        _jobs[key] = _Job(turn, [source.name, *pool])
        weakref.finalize(context.usage, _jobs.pop, key, None)
        turn.start(chosen.name)
        return chosen

    routed.on_invoke_handoff = reroute
    return routed


def _running(context: RunContextWrapper[Any], agent: Agent[Any]) -> _Job | None:
    job = _jobs.get((id(context.usage), agent.name))
    return job if job and job.turn.running else None


class _Watch(AgentHooksBase[Any, Agent[Any]]):
    """Follows an agent's routed turns, and calls the hooks that it already had."""

    def __init__(self, hooks: AgentHooksBase[Any, Agent[Any]]) -> None:
        self._hooks = hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_hooks"), name)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        if job := _running(context, agent):
            job.turn.used(response.usage.input_tokens, response.usage.output_tokens)
            job.said = text_of([ItemHelpers.extract_last_text(item) for item in response.output])
        await self._hooks.on_llm_end(context, agent, response)

    async def on_tool_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool
    ) -> None:
        if job := _running(context, agent):
            job.turn.called_tool()
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_handoff(
        self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]
    ) -> None:
        if (job := _running(context, source)) and job.said:
            await job.turn.answered_async(job.said)
        elif job:
            job.turn.passed_on(back=agent.name in job.back)
        await self._hooks.on_handoff(context, agent, source)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        if job := _running(context, agent):
            text = output if isinstance(output, str) else to_json(output, fallback=str).decode()
            await job.turn.answered_async(text_of(text))
        await self._hooks.on_end(context, agent, output)

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._hooks.on_start(context, agent)

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)
