"""Several interchangeable agents, presented to a graph as one node."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.graph import Graph
from langgraph.errors import GraphBubbleUp
from langgraph.graph import MessagesState, StateGraph
from typing_extensions import Unpack

from cadmas._coroutines import block_on
from cadmas._errors import never_raises
from cadmas._options import RetryOptions
from cadmas._pool_attempts import Attempts
from cadmas._router import Member, Router
from cadmas._turn import Turn
from cadmas.langgraph._checkpoints import AGENT_KEY, interrupted_member
from cadmas.langgraph._graphs import PATCHES
from cadmas.langgraph._layout import Layout, layout_of
from cadmas.langgraph._run import GraphRun
from cadmas.langgraph._state import Output, request_in
from cadmas.langgraph._turn import NodeRun, current, invoke, outside_the_graph, unstreamed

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
        self._agents, self._routes = dict(members), PATCHES.apply()
        layouts = {own: layout_of(agent) for own, agent in members if self._routes}
        # The members that act only through tools, whose calls are seen, each with its model.
        self._prebuilt = {n: a.brief("")[0] for n, a in layouts.items() if a and a.model_node}
        opaque = layouts.keys() - self._prebuilt.keys()
        described = [Member(n, model=self._prebuilt.get(n), opaque=n in opaque) for n, _ in members]
        self._cadmas_router = Router(described, options, RetryOptions, name=name)
        super().__init__(self._run, self._run_async, name=name)

    @property
    def deps(self) -> list[Runnable[Any, Any]]:
        """The members, among which LangGraph looks for a subgraph whose state it can show."""
        return list(self._agents.values())

    def get_graph(self, config: RunnableConfig | None = None) -> Graph:
        """Return the first member's graph, in which a swarm finds the pool's handoffs."""
        return self.deps[0].get_graph(config)

    def _run(self, state: Any, config: RunnableConfig, **options: Any) -> Any:
        return block_on(self._run_async(state, config, **options))

    async def _run_async(self, state: Any, config: RunnableConfig, **options: Any) -> Any:
        if not self._routes:
            return await invoke(self.deps[0], state, config, **options)
        return await _Call(self, state, config).make(options)


def _member(name: str | None, agent: Node) -> tuple[str, Runnable[Any, Any]]:
    if not (isinstance(agent, Runnable) or callable(agent)):
        raise TypeError(
            "a pool's members must be compiled graphs, runnables or functions,"
            f" not {type(agent).__name__}"
        )
    name = name or getattr(agent, "name", None) or getattr(agent, "__name__", None)
    if name in (None, "LangGraph", "<lambda>"):
        raise ValueError("a pool's members need names: give each a name=, or pass a dict of them")
    # A builder makes of a function the runnable that passes it the config, store and runtime.
    builder: Any = StateGraph(MessagesState)
    return str(name), builder.add_node("member", agent).nodes["member"].runnable


class _Call:
    """One call of a pool, with its stand-ins and its attempts."""

    def __init__(self, pool: Pool, state: object, config: RunnableConfig) -> None:
        self._pool, self._router = pool, pool._cadmas_router
        self._state, self._config = state, config
        # A pool that a tool or an agent calls is no node, and has a run of its own.
        host = current.get()
        if not host or host.tools or (host.turn and not (host.serving or host.reported)):
            host = GraphRun(Layout(), state).enter("", state, config)
        self._host, self._run = host, host.run
        with host.run.lock:
            self._sender = host.run.arrive(host.name, self._router.label)
            if self._router.key in host.run.pools:
                self._run = host.run.branch()
            host.run.pools.add(self._router.key)

    async def make(self, options: Mapping[str, Any]) -> object:
        """Return, or raise, what the attempt that stands did."""
        try:
            with outside_the_graph():
                attempts = Attempts[NodeRun](self._run.recorder, await self._first_turn())
                async for turn in attempts:
                    await self._attempt(attempts, turn, options)
            return self._standing(attempts)
        finally:
            if self._run is not self._host.run or not self._host.name:
                self._run.end()
            await self._run.judge()

    async def _first_turn(self) -> Turn:
        """Choose the member, unless one was interrupted."""
        recorder, router = self._run.recorder, self._router
        if member := await interrupted_member(self._config, router.names):
            await recorder.jobs.recall(router)
        else:
            text = request_in(self._state, self._host.run.layout.names)
            member = await recorder.choose(router, text, self._sender)
        return recorder.turn(member, pool=router)

    async def _attempt(
        self, attempts: Attempts[NodeRun], turn: Turn, options: Mapping[str, Any]
    ) -> None:
        """Run the member whose turn it is. An error that a peer may make up for is kept."""
        node = NodeRun(self._run, self._host.name, self._state)
        agent, state, config = self._pool._agents[turn.agent], self._state, self._config.copy()
        node.turn, node.agent, node.member = turn, layout_of(agent), True
        turn.specialists = self._host.run.specialists(node)
        config["metadata"] = {**config.get("metadata", {}), AGENT_KEY: turn.agent}
        if attempts.held:
            config = unstreamed(config)
            if isinstance(state, dict):  # a function may change it in place
                state = {k: v.copy() if isinstance(v, list | dict) else v for k, v in state.items()}
        interrupt = None
        with attempts:
            try:
                with node.running(config):
                    node.returned = await invoke(agent, state, config, **options)
                attempts.keep(node)
                self._sign(node, turn.agent)
            except GraphBubbleUp as raised:
                interrupt = raised
            except Exception:
                if turn.job and turn.agent not in self._pool._prebuilt:  # it may have acted unseen
                    turn.job.acted = not self._router.settings.repeat_actions
                raise
        if interrupt:
            raise interrupt

    def _sign(self, node: NodeRun, agent: str) -> None:
        """Give messages the pool's name, which is the one that the graph's routers know."""
        with never_raises():
            for message in Output(self._state, node.returned).messages:
                if isinstance(message, AIMessage):
                    message.response_metadata = {**message.response_metadata, AGENT_KEY: agent}
                if message.name == agent:
                    message.name = self._pool.name

    def _standing(self, attempts: Attempts[NodeRun]) -> object:
        host = self._host
        host.turn, host.reported, host.serving = None, True, False
        try:
            _, node = attempts.standing()
        except Exception:
            host.run.pools.discard(self._router.key)  # the graph may run the node again
            raise
        host.turn, host.said = node.turn, node.said
        if not host.name:
            host.run.leave(host, Output(self._state, node.returned))
        return node.result()
