"""Several interchangeable agents, presented to a workflow as one."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from typing_extensions import Self, Unpack

from agent_framework import (
    Agent,
    AgentContext,
    AgentMiddleware,
    AgentResponse,
    AgentSession,
    FunctionTool,
    HistoryProvider,
    InMemoryHistoryProvider,
    normalize_tools,
)
from cadmas._options import RetryOptions
from cadmas._pool_attempts import Attempts
from cadmas._router import Member, Router
from cadmas.agent_framework._messages import router_of, text_in
from cadmas.agent_framework._run import Place, place
from cadmas.agent_framework._streams import Items, items_of, reply_of
from cadmas.agent_framework._workflows import PATCHES


class Pool(Agent[Any]):
    """An agent that gives each job to the best of `agents`, which share its session.

    The first agent is the one the program would use anyway: it speaks in shadow mode and
    while the sidecar is down. Messages carry the pool's name as their author, and a
    response has the agent's in additional_properties["cadmas_agent"].
    """

    def __init__(
        self,
        name: str,
        agents: Sequence[Agent[Any]],
        *,
        description: str | None = None,
        **options: Unpack[RetryOptions],
    ) -> None:
        router = Router([_member(agent) for agent in agents], options, RetryOptions, name=name)
        _check_histories(agents, retries=router.settings.attempts > 1)
        self._agents, self._opened = list(agents), AsyncExitStack()
        super().__init__(
            agents[0].client,
            name=name,
            description=description or agents[0].description,
            # A handoff workflow runs a plain copy of each agent, which keeps its middleware.
            middleware=[_Routing(name, agents, router)],
            require_per_service_call_history_persistence=all(
                agent.require_per_service_call_history_persistence for agent in agents
            ),
        )
        PATCHES.apply()

    async def open(self) -> Self:
        async with AsyncExitStack() as opened:
            for agent in self._agents:
                await opened.enter_async_context(agent)
            self._opened = opened.pop_all()
        return self

    async def close(self) -> None:
        await self._opened.aclose()


def _member(agent: Agent[Any]) -> Member:
    if not isinstance(agent, Agent) or router_of(agent):
        raise TypeError(f"a pool's members must be of the class Agent, not {type(agent).__name__}")
    if not agent.name:
        raise ValueError("each of a pool's members needs a name")
    return Member(agent.name, agent.description, agent.default_options.get("model"))


def _check_histories(agents: Sequence[Agent[Any]], *, retries: bool) -> None:
    if len({_service_with_history(agent) for agent in agents}) > 1:
        raise ValueError(
            "a pool's members share one session, but theirs are kept by different services;"
            ' give each default_options={"store": False}'
        )
    providers = (provider for agent in agents for provider in agent.context_providers)
    kept = [each for each in providers if isinstance(each, HistoryProvider) and each.load_messages]
    if retries and not all(isinstance(each, InMemoryHistoryProvider) for each in kept):
        raise ValueError(
            "attempts needs histories that are kept in the session,"
            " since a failed answer cannot be taken out of another store"
        )


def _service_with_history(agent: Agent[Any]) -> object:
    client: Any = agent.client
    if not agent.default_options.get("store", getattr(client, "STORES_BY_DEFAULT", False)):
        return None
    return client.service_url() if hasattr(client, "service_url") else type(client)


class _Routing(AgentMiddleware):
    """Answers in the pool's place, with one of its members."""

    def __init__(self, name: str, agents: Sequence[Agent[Any]], router: Router) -> None:
        self._name = name
        self._agents = dict(zip(router.names, agents, strict=True))
        self._cadmas_router = router

    async def process(
        self, context: AgentContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        here, first = place.get(), self._cadmas_router.names[0]
        if here and router_of(here.agent) is self._cadmas_router:
            items = self._take_turn(here, context)
        else:  # this version of the framework cannot be followed
            items = self._signed(first, items_of(partial(_run, self._agents[first], context)))
        reply = reply_of(items, stream=context.stream)
        context.result = reply if context.stream else await reply

    async def _take_turn(self, here: Place, context: AgentContext) -> Items:
        """Pass on the updates and the response of the attempt that stands."""
        turn = here.recorder.turn(await self._choose(here, context), pool=self._cadmas_router)
        attempts = Attempts[tuple[list[Any], _Snapshot]](here.recorder, turn)
        before = _Snapshot(context.session if attempts.held else None)
        async for turn in attempts:
            agent, held = self._agents[turn.agent], []
            before.restore()
            here.run.begin(here, turn.agent, agent)
            member, reply = replace(here, agent=agent, turn=turn), partial(_run, agent, context)
            items = self._signed(turn.agent, here.run.follow(member, reply, context.messages))
            with attempts:
                try:
                    async with aclosing(items):
                        async for item in items:
                            held.append(item)
                            while held and not (attempts.held or isinstance(item, AgentResponse)):
                                yield held.pop(0)
                except Exception:
                    if turn.job and _has_hosted_tools(agent):
                        turn.job.acted = True
                    raise
                attempts.keep((held, _Snapshot(context.session if attempts.held else None)))
        _, (held, after) = attempts.standing()
        after.restore()
        for item in held:
            yield item

    async def _choose(self, here: Place, context: AgentContext) -> str:
        router, last = self._cadmas_router, here.recorder.speaker
        # In a handoff workflow its messages are all that has been said since its last turn.
        said = "" if hasattr(here.executor, "_handoff_targets") else text_in(context.messages)
        sender = last.agent if last and last.label != router.label else None
        return await here.recorder.choose(router, said, sender)

    async def _signed(self, member: str, items: Items) -> Items:
        """Give a reply the pool's name, which is the one that workflows and conditions know."""
        async with aclosing(items):
            async for item in items:
                for part in item.messages if isinstance(item, AgentResponse) else [item]:
                    if part.author_name == member:
                        part.author_name = self._name
                properties = item.additional_properties or {}
                item.additional_properties = {**properties, "cadmas_agent": member}
                yield item


def _run(agent: Agent[Any], context: AgentContext) -> Any:
    """Run a member as the pool was run, with the tools and middleware that a workflow added."""
    added = getattr(context.agent, "default_options", {})
    options = {k: v for k, v in added.items() if k == "allow_multiple_tool_calls"}
    options |= context.options or {}
    given = options.pop("tools", None) if context.tools is None else context.tools
    client_kwargs = dict(context.client_kwargs)
    run: Any = agent.run
    return run(
        context.messages,
        stream=context.stream,
        session=context.session,
        middleware=client_kwargs.pop("middleware", None),
        tools=[*added.get("tools", ()), *normalize_tools(given)] or None,
        options=options,
        compaction_strategy=context.compaction_strategy,
        tokenizer=context.tokenizer,
        function_invocation_kwargs=context.function_invocation_kwargs,
        client_kwargs=client_kwargs,
    )


def _has_hosted_tools(agent: Agent[Any]) -> bool:
    """Say whether an agent's provider could have run a tool, unseen, in a call that failed."""
    tools = agent.default_options.get("tools", ())
    return not all(isinstance(tool, FunctionTool) for tool in tools)


class _Snapshot:
    """A session as it is now, so that a failed attempt leaves nothing in it."""

    def __init__(self, session: AgentSession | None) -> None:
        self._session = session or AgentSession()
        self._service_id = self._session.service_session_id
        self._state = _copied(self._session.state)

    def restore(self) -> None:
        self._session.service_session_id = self._service_id
        self._session.state.clear()
        self._session.state.update(_copied(self._state))


def _copied(value: Any) -> Any:
    """Copy the containers, and share what they hold, which may not allow a copy."""
    if type(value) is dict:
        return {key: _copied(inner) for key, inner in value.items()}
    return [_copied(inner) for inner in value] if type(value) is list else value
