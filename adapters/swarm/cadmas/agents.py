"""Watching and learned routing for the OpenAI Agents SDK."""

import copy
import json
import zlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from agents import Agent, FunctionTool, Handoff, RunContextWrapper, handoff
from typing_extensions import Unpack

from cadmas import _recorder
from cadmas._agents_models import ModelPool
from cadmas._agents_run import PATCHES, running, watching
from cadmas._errors import never_raises
from cadmas._options import Options, WatchOptions
from cadmas._patches import Watch
from cadmas._router import Member, Router
from cadmas._run import Run
from cadmas._text import text_of

__all__ = ["ModelPool", "Run", "pool_tool", "route_handoffs", "watch"]


def watch(**options: Unpack[WatchOptions]) -> Watch:
    """Record every run in this process. By default it changes nothing in them."""
    return watching._start(options)


def route_handoffs(
    source: Agent[Any], agents: Sequence[Agent[Any]], **options: Unpack[Options]
) -> None:
    """Send `source`'s handoffs to any of `agents` to the best of them.

    Each handoff keeps its tool name, input type, callback and filter. If
    `source` has none to these agents, it gains one to the first.
    """
    router, pool = _router(agents, options), {agent.name: agent for agent in agents}
    for agent in agents:
        vars(agent)["_cadmas_router"] = router
    entries = list(source.handoffs)
    if not any(_target(entry) in pool for entry in entries):
        entries.append(agents[0])
    routed = [
        _routed(entry, pool, router) if _target(entry) in pool else entry for entry in entries
    ]
    # No model sees these. They let a saved RunState find the agent that it stopped in.
    hidden = pool.keys() - {source.name, *map(_target, entries)}
    source.handoffs = routed + [_handoff(pool[name], enabled=False) for name in sorted(hidden)]


def pool_tool(
    agents: Sequence[Agent[Any]], *, name: str, description: str, **options: Unpack[Options]
) -> FunctionTool:
    """Return a tool like that of `Agent.as_tool`, which gives each call to the best of `agents`.

    The first agent is the one used in shadow mode and while the sidecar is down.
    """
    router, first = _router(agents, options, name), agents[0].name
    tools = {agent.name: agent.as_tool(name, description) for agent in agents}

    async def invoke(context: Any, arguments: str) -> Any:
        task, caller = arguments, _recorder.current_turn()
        with suppress(ValueError, TypeError, KeyError):
            task = text_of(json.loads(arguments)["input"])
        call = _recorder.start(None)
        try:
            chosen = await call.choose(router, task, caller.agent) if caller else first
            with call.active():
                return await tools[chosen].on_invoke_tool(context, arguments)
        finally:
            call.end(interrupted=True)

    tool = copy.copy(tools[first])
    tool.on_invoke_tool, vars(tool)["_cadmas_router"] = invoke, router
    return tool


def _router(agents: Sequence[Agent[Any]], options: Options, name: str | None = None) -> Router:
    if strangers := [agent for agent in agents if not isinstance(agent, Agent)]:
        raise TypeError(f"a pool's members must be agents, not {type(strangers[0]).__name__}")
    members = [
        Member(agent.name, agent.handoff_description, getattr(agent.model, "model", agent.model))
        for agent in agents
    ]
    router = Router(members, options, name=name)
    PATCHES.apply()
    return router


def _target(entry: Agent[Any] | Handoff[Any, Any]) -> str:
    return entry.agent_name if isinstance(entry, Handoff) else entry.name


def _handoff(agent: Agent[Any], *, enabled: bool = True) -> Handoff[Any, Any]:
    # The SDK turns each non-ASCII letter into "_", so that different names collide.
    name = None if agent.name.isascii() else f"transfer_to_{zlib.crc32(agent.name.encode()):08x}"
    return handoff(agent, tool_name_override=name, is_enabled=enabled)


def _routed(
    entry: Agent[Any] | Handoff[Any, Any], pool: Mapping[str, Agent[Any]], router: Router
) -> Handoff[Any, Any]:
    routed = copy.copy(entry) if isinstance(entry, Handoff) else _handoff(entry)
    invoke: Callable[..., Awaitable[Agent[Any]]] = routed.on_invoke_handoff

    async def reroute(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        proposed, chosen = await invoke(context, arguments), None
        if proposed.name in pool and (hooks := running.get()):
            with never_raises("a handoff was not routed"):
                chosen = await hooks.route(router, proposed.name)
        return pool[chosen] if chosen and chosen != proposed.name else proposed

    routed.on_invoke_handoff, vars(routed)["_cadmas_router"] = reroute, router
    return routed
