"""Several interchangeable agents, presented to a workflow as one."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import Any

from typing_extensions import Self, Unpack

from agent_framework import (
    Agent,
    AgentContext,
    AgentMiddleware,
    AgentResponse,
    AgentSession,
    FunctionInvocationContext,
    FunctionMiddleware,
    FunctionTool,
    HistoryProvider,
    InMemoryHistoryProvider,
    normalize_tools,
)
from cadmas import _sessions
from cadmas._attempts import Attempts
from cadmas._conversation import Ask
from cadmas._job import Job
from cadmas._options import RetryOptions
from cadmas._outage import is_outage
from cadmas._router import Member, Router
from cadmas.agent_framework._chat import Chat, current_chat
from cadmas.agent_framework._messages import (
    history_of,
    remembered,
    router_of,
    text_in,
    user_words,
)
from cadmas.agent_framework._streams import Items, items_of, reply_of
from cadmas.agent_framework._workflows import instrument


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
        router = Router([_member(agent) for agent in agents], options, retries=True)
        _check_histories(agents, retries=router.settings.attempts > 1)
        self._agents = agents = list(agents)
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
        instrument()

    async def open(self) -> Self:
        try:
            for agent in self._agents:
                await self._async_exit_stack.enter_async_context(agent)
        except BaseException:
            await self.close()
            raise
        return self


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
        chat = current_chat.get()
        if chat and (participant := chat.owner_of(context.session)):
            items = self._take_turn(chat, participant, context)
        else:
            items = self._run_alone(context)
        reply = reply_of(items, stream=context.stream)
        context.result = reply if context.stream else await reply

    async def _run_alone(self, context: AgentContext) -> Items:
        """Take a turn outside a workflow, which is a whole run."""
        session = context.session
        history = history_of([*remembered(session), *context.messages])
        conversation = _sessions.start(
            None,
            session=session.session_id if session else None,
            key=_sessions.key_of(history),
            history=history,
        )
        if any(entry["role"] == "user" for entry in history_of(context.messages[-1:])):
            conversation.user_said(user_words(context.messages) or "")
        chat = Chat(conversation)
        try:
            async with aclosing(self._take_turn(chat, self._name, context)) as items:
                while True:
                    with conversation.activated():  # so that a pool in a tool is a nested run
                        item = await anext(items)
                    if isinstance(item, AgentResponse):
                        break
                    yield item
        except BaseException as error:
            conversation.end(error)
            raise
        conversation.end(interrupted=chat.interrupted)
        await conversation.floor.judge_async()
        _sessions.keep(conversation, _sessions.key_of([*history, *history_of(item.messages)]))
        yield item

    async def _take_turn(self, chat: Chat, name: str, context: AgentContext) -> Items:
        job: Job | None = chat.begin(await self._choose(chat, context))
        assert job
        attempts = Attempts[tuple[list[Any], _Snapshot]](chat.conversation, job)
        before = _Snapshot(context.session if job.retryable else None)
        while job:
            held: list[Any] = []
            error = None
            try:
                async with aclosing(self._attempt(chat, name, job, context)) as items:
                    async for item in items:
                        held.append(item)
                        while held and not (job.retryable or isinstance(held[0], AgentResponse)):
                            yield held.pop(0)
            except Exception as raised:
                error = raised
            after = _Snapshot(context.session if job.wants_retry else None)
            if job := await attempts.next_async(None if error else (held, after)):
                before.restore()
        _, standing = attempts.standing()
        if not standing:
            assert error
            raise error
        held, after = standing
        after.restore()
        for item in held:
            yield item

    async def _choose(self, chat: Chat, context: AgentContext) -> str:
        conversation, router = chat.conversation, self._cadmas_router
        chat.follow(context.messages)
        held, sender = conversation.held(router), conversation.floor.holder
        proposed = (held and held.agent) or router.names[0]
        said = "" if chat.by_handoffs else text_in(context.messages)
        ask = Ask(router, said or conversation.request, sender.agent if sender else None, proposed)
        return await conversation.route_async(ask) or proposed

    async def _attempt(self, chat: Chat, name: str, job: Job, context: AgentContext) -> Items:
        """Run the job's agent, or a stand-in for as long as the provider is down."""
        stand_ins = self._cadmas_router.order(job.decision) if job.pool and job.decision else []
        while member := job.agent:
            agent = self._agents[member]
            try:
                reply = self._signed(member, _run(agent, job, context))
                async with aclosing(chat.turn(name, job, context.messages, reply)) as items:
                    async for item in items:
                        yield item
                return
            except Exception as error:
                job.acted |= _has_hosted_tools(agent)
                stand_ins = [other for other in stand_ins if other != member]
                # A stand-in would do again what was done, and a refund would be paid twice.
                if job.acted or job.resumed or not (stand_ins and is_outage(error)):
                    raise
                chat.conversation.stand_in(job, stand_ins[0])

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


async def _run(agent: Agent[Any], job: Job, context: AgentContext) -> Items:
    """Run a member as the pool was run, with the tools and middleware that a workflow added."""
    added = getattr(context.agent, "default_options", {})
    options = {k: v for k, v in added.items() if k == "allow_multiple_tool_calls"}
    options |= context.options or {}
    given = options.pop("tools", None) if context.tools is None else context.tools
    client_kwargs = dict(context.client_kwargs)
    run: Any = agent.run
    reply = run(
        context.messages,
        stream=context.stream,
        session=context.session,
        middleware=[*client_kwargs.pop("middleware", ()), _NoteActions(job)],
        tools=[*added.get("tools", ()), *normalize_tools(given)] or None,
        options=options,
        compaction_strategy=context.compaction_strategy,
        tokenizer=context.tokenizer,
        function_invocation_kwargs=context.function_invocation_kwargs,
        client_kwargs=client_kwargs,
    )
    async with aclosing(items_of(reply)) as items:
        async for item in items:
            yield item


def _has_hosted_tools(agent: Agent[Any]) -> bool:
    """Say whether an agent's provider could have run a tool, unseen, in a call that failed."""
    tools = agent.default_options.get("tools", ())
    return not all(isinstance(tool, FunctionTool) for tool in tools)


class _NoteActions(FunctionMiddleware):
    """Tells a job of a tool call at once, since an error later in the turn would hide it.

    A handoff never gets this far.
    """

    def __init__(self, job: Job) -> None:
        self._job = job

    async def process(
        self, context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        self._job.acted = True
        await call_next()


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
