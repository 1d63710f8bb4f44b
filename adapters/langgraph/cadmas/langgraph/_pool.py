"""Several interchangeable agents, presented to a graph as one node."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.graph import Graph
from langgraph._internal._runnable import coerce_to_runnable
from langgraph.errors import GraphBubbleUp, ParentCommand
from typing_extensions import Unpack

from cadmas._attempts import Attempts
from cadmas._conversation import Ask
from cadmas._job import Job
from cadmas._options import RetryOptions, never_raises
from cadmas._outage import is_outage
from cadmas._reply import Reply
from cadmas._router import Member, Router
from cadmas.langgraph._agents import is_prebuilt, model_name_in
from cadmas.langgraph._chat import Chat
from cadmas.langgraph._checkpoints import AGENT_KEY, Checkpoints
from cadmas.langgraph._graphs import instrument
from cadmas.langgraph._layout import Layout
from cadmas.langgraph._state import Output, awaits_tools, request_in
from cadmas.langgraph._turn import Turn, current, outside_the_graph, unstreamed

Node = Runnable[Any, Any] | Callable[..., Any]


class Pool(RunnableLambda[Any, Any]):
    """A node that gives each job to the best of `agents`: graphs, runnables or node functions.

    The first agent is the one the program would use anyway: it runs in shadow mode and while
    the sidecar is down. A message that a member signed carries the pool's name, and the
    member's in response_metadata["cadmas_agent"].
    """

    name: str

    def __init__(
        self,
        name: str,
        agents: Sequence[Node] | Mapping[str, Node],
        **options: Unpack[RetryOptions],
    ) -> None:
        named = agents.items() if isinstance(agents, Mapping) else [(None, a) for a in agents]
        members = [_member(*entry) for entry in named]
        described = [Member(own, model=model_name_in(agent)) for own, agent in members]
        self._cadmas_router = Router(described, options, retries=True)
        self._agents = dict(members)
        settings = self._cadmas_router.settings
        opaque = [own for own, agent in members if not is_prebuilt(agent)]
        if opaque and settings.attempts > 1 and not settings.repeat_actions:
            raise ValueError(
                f"{opaque[0]!r} is not from create_agent, so it could act unseen, and another attempt"
                " would then act again. If its work is safe to repeat, pass repeat_actions=True"
            )
        super().__init__(self._run, self._run_async, name=name)
        instrument()

    @property
    def deps(self) -> list[Runnable[Any, Any]]:
        """The members, among which LangGraph looks for a subgraph whose state it can show."""
        return list(self._agents.values())

    def get_graph(self, config: RunnableConfig | None = None) -> Graph:
        """Return the first member's graph, in which a swarm finds the pool's handoffs."""
        return self.deps[0].get_graph(config)

    def _run(self, state: Any, config: RunnableConfig, **options: Any) -> Any:
        call = _Call(self, state, config)
        try:
            with outside_the_graph():
                call.begin(call.choose())
            while call.job:
                with call.attempt() as (agent, given, tagged):
                    call.finish(agent.invoke(given, tagged, **options))
                call.chat.judge()
                call.job = call.stand_in() or call.attempts.next(call.outcome)
            return call.standing()
        finally:
            if call.end():
                call.chat.judge()

    async def _run_async(self, state: Any, config: RunnableConfig, **options: Any) -> Any:
        call = _Call(self, state, config)
        try:
            with outside_the_graph():
                call.begin(await call.choose_async())
            while call.job:
                with call.attempt() as (agent, given, tagged):
                    call.finish(await agent.ainvoke(given, tagged, **options))
                await call.chat.judge_async()
                call.job = call.stand_in() or await call.attempts.next_async(call.outcome)
            return call.standing()
        finally:
            if call.end():
                await call.chat.judge_async()


def _member(name: str | None, agent: Node) -> tuple[str, Runnable[Any, Any]]:
    if not (isinstance(agent, Runnable) or callable(agent)):
        raise TypeError(
            "a pool's members must be compiled graphs, runnables or functions,"
            f" not {type(agent).__name__}"
        )
    runnable = coerce_to_runnable(agent, name=name, trace=False)
    name = name or runnable.name
    if name in (None, "LangGraph"):
        raise ValueError("a pool's members need names: give each a name=, or pass a dict of them")
    return str(name), runnable


class _Call:
    """One call of a pool, with its stand-ins and its attempts."""

    # What each attempt returned, or the command that it raised for the parent graph.
    attempts: Attempts[tuple[object]]

    def __init__(self, pool: Pool, state: object, config: RunnableConfig) -> None:
        self._pool, self._state, self._config = pool, state, config
        self._router = pool._cadmas_router
        self._checkpoints = Checkpoints(config, self._router.names)
        node = current.get()
        # The turn of the node that the pool is. A pool that a tool or a member calls has none.
        self._node = node if node and node.can_host() else None
        if self._node and self._node.chat.admits(self._router.names):
            self.chat = self._node.chat
        else:
            self._node, self.chat = None, Chat(Layout(), state)
            self.chat.start(state, config)
        self.job: Job | None = None
        self.outcome: tuple[object] | None = None
        self._error: BaseException | None = None
        self._tried: set[str | None] = set()

    def choose(self) -> str:
        conversation = self.chat.conversation
        if agent := self._checkpoints.interrupted():
            conversation.recall(self._router)
            return agent
        if self._node and (specialists := self.chat.specialists()):
            conversation.triage.correct(self._node.node, specialists)
        return conversation.route(self._ask()) or self._router.names[0]

    async def choose_async(self) -> str:
        conversation = self.chat.conversation
        if agent := await self._checkpoints.interrupted_async():
            await conversation.recall_async(self._router)
            return agent
        if self._node and (specialists := self.chat.specialists()):
            await conversation.triage.correct_async(self._node.node, specialists)
        return await conversation.route_async(self._ask()) or self._router.names[0]

    def _ask(self) -> Ask:
        conversation, names = self.chat.conversation, self._router.names
        with self.chat.lock:
            self.chat.hand_over(names)
            held, holder = conversation.held(self._router), conversation.floor.holder
        text = request_in(self._state, self.chat.names) or conversation.request
        sender = holder.agent if holder and holder.agent not in names else None
        return Ask(self._router, text, sender, (held and held.agent) or names[0])

    def begin(self, agent: str) -> None:
        with self.chat.lock:
            self.job = self.chat.give_floor(agent)
        self.attempts = Attempts(self.chat.conversation, self.job)

    @contextmanager
    def attempt(self) -> Iterator[tuple[Runnable[Any, Any], object, RunnableConfig]]:
        """Run the job's agent. An error that a peer may make up for is kept, and not raised."""
        job = self.job
        assert job
        assert job.agent
        agent, state, config = self._pool._agents[job.agent], self._state, self._config.copy()
        config["metadata"] = {**config.get("metadata", {}), AGENT_KEY: job.agent}
        if job.retryable and job.attempt < self._router.settings.attempts:
            config = unstreamed(config)
        if job.awaits_verdict and isinstance(state, dict):  # a function may change it in place
            state = {k: v.copy() if isinstance(v, list | dict) else v for k, v in state.items()}
        self._turn = Turn(self.chat, job.agent, self._state, job)
        self.outcome, self._error = None, None
        self._tried.add(job.agent)
        job.start()
        try:
            with self._turn.listening(config):
                yield agent, state, config
        except ParentCommand as command:
            self.finish(command)
        except BaseException as error:
            self._error = error
            ours = isinstance(error, Exception) and not isinstance(error, GraphBubbleUp)
            if not (ours and (job.awaits_verdict or self._peer())):
                self.chat.stopped(job, error)
                raise
            with self.chat.conversation.trace.current():
                job.failed(error)

    def finish(self, returned: object) -> None:
        self.outcome = (returned,)
        with never_raises(), self.chat.lock:
            job, output = self._turn.job, self._turn.finish(returned)
            assert job
            self._sign(output, job.agent)
            job.stop()
            # What becomes of a request that is handed on untouched shows when another takes it.
            handed_on = output.targets and job.reply() is not Reply.RESULT
            if not (handed_on or awaits_tools(output.messages)):
                self.chat.conversation.floor.replied(job)

    def _sign(self, output: Output, agent: str | None) -> None:
        """Give messages the pool's name, which is the one that the graph's routers know."""
        for message in output.messages:
            if isinstance(message, AIMessage):
                message.response_metadata = {**message.response_metadata, AGENT_KEY: agent}
            if message.name == agent:
                message.name = self._pool.name

    def _peer(self) -> str | None:
        """Return who can stand in for an agent whose provider is down."""
        job = self.job
        if not (job and job.pool and job.decision and is_outage(self._error)):
            return None
        # A stand-in would do again what was done, and a refund would be paid twice.
        idle = is_prebuilt(self._pool._agents[job.agent or ""]) and not (job.acted or job.resumed)
        if not (idle or self._router.settings.repeat_actions):
            return None
        ruled_out = {*self._tried, *job.decision.failed}
        return next((n for n in self._router.order(job.decision) if n not in ruled_out), None)

    def stand_in(self) -> Job | None:
        if not (self.job and (peer := self._peer())):
            return None
        self.chat.conversation.stand_in(self.job, peer)
        return self.job

    def standing(self) -> object:
        """Return, or raise, what the attempt that stands did."""
        job, outcome = self.attempts.standing()
        if outcome is None:
            assert self._error
            raise self._error
        self._error, [returned] = None, outcome
        if self._node:
            self._node.member = job
        else:
            with never_raises():
                self.chat.leave(
                    Turn(self.chat, "", self._state, job), Output(self._state, returned)
                )
        if isinstance(returned, ParentCommand):
            raise returned
        return returned

    def end(self) -> bool:
        """End the run, if the pool's call is all of it."""
        if not self._node:
            self.chat.end(self._error)
        return not self._node
