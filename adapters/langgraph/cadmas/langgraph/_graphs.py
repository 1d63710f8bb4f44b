"""Follows the runs of graphs that are watched or have a pool, and of the graphs inside them.

A callback can neither change a handoff nor tell a pool of its run. So this wraps Pregel's
`stream` and `astream`, which every way to run a graph goes through, and each node of such a
graph. Every other graph is left alone.
"""

from collections.abc import AsyncGenerator, Awaitable, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from langchain_core.runnables import Runnable, ensure_config
from langgraph.graph.state import CompiledStateGraph
from typing_extensions import Unpack

from cadmas._coroutines import as_stream, block_on, iterate, within
from cadmas._errors import never_raises
from cadmas._options import Settings, WatchOptions
from cadmas._patches import Patches
from cadmas.langgraph._layout import Graph, Layout, layout_of, name_of
from cadmas.langgraph._run import GraphRun
from cadmas.langgraph._triage import triage_of
from cadmas.langgraph._turn import current, invoke

G = TypeVar("G", bound=Graph)

_running: ContextVar[GraphRun | None] = ContextVar("cadmas_langgraph_run", default=None)


def watch(graph: G, **options: Unpack[WatchOptions]) -> G:
    """Record the runs of a compiled graph or an agent, and return it."""
    if not isinstance(graph, CompiledStateGraph):
        raise TypeError(f"watch takes what StateGraph.compile returns, not {type(graph).__name__}")
    settings = Settings(options, WatchOptions)
    with never_raises("a graph is not watched"):
        if PATCHES.apply() and (layout := layout_of(graph)):
            layout.watch = settings
    return graph


def _stream(follow: Any, own: Any, graph: Graph, input: Any, *more: Any, **options: Any) -> Any:  # noqa: A002
    chunks = own(graph, input, *more, **options)
    with never_raises():
        if run := _run_of(graph, input):
            return follow(run, chunks)
    return chunks


def _run_of(graph: Graph, given: object) -> GraphRun | None:
    """Return the run of a graph, unless it is left alone or is only part of one agent's turn."""
    layout, host = layout_of(graph), current.get()
    if not layout:
        return None
    name, watch = name_of(graph), host.run.recorder.watch if host else None
    tool = host.tool_running(ensure_config()) if host else None
    if host and not (tool or host.serving) and (watch or not layout.watch):
        if layout.is_team and not (host.turn and host.turn.job):
            return GraphRun(_wrap(graph, layout), given, host.run.agent_of(host.name), host)
        if host.run.recorder.acts:
            _wrap(graph, layout)
        return None
    if watch or layout.watch or layout.pools:
        return GraphRun(_wrap(graph, layout), given, name or (tool.name if tool else "agent"))
    return None


def _wrap(graph: Graph, layout: Layout) -> Layout:
    """Change only what is run. Drawing the graph, or reading its state, finds what it did."""
    for name in () if layout.followed else layout.names:
        node = graph.nodes[name]
        vars(node)["node"] = node.copy({"bound": _Node(layout, name, node.bound)}).node
    layout.followed = True
    return layout


@contextmanager
def _inside(run: GraphRun) -> Iterator[None]:
    token = _running.set(run)
    try:
        yield
    finally:
        _running.reset(token)


def _follow_blocking(run: GraphRun, chunks: Any) -> Iterator[Any]:
    return iterate(_follow(run, as_stream(chunks)))


async def _follow(run: GraphRun, chunks: Any) -> AsyncGenerator[Any, None]:
    error = None
    try:
        async with aclosing(within(partial(_inside, run), chunks)) as inside:
            async for chunk in inside:
                yield chunk
    except BaseException as raised:
        error = raised
        raise
    finally:
        run.end(error)
        await run.judge()


class _Node(Runnable[Any, Any]):
    """Runs a node as part of its graph's run, or else of the turn of the agent that its graph is."""

    def __init__(self, layout: Layout, name: str, inner: Runnable[Any, Any]) -> None:
        self._layout, self._node, self._inner = layout, name, inner

    def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:  # noqa: A002
        return block_on(self.ainvoke(input, config, **options))

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:  # noqa: A002
        run, node, triage = _running.get(), None, None
        with never_raises():
            if run and run.layout is self._layout:
                node = run.enter(self._node, input, config)
            triage = triage_of(node or current.get(), self._layout, self._node)

        def call(state: object) -> Awaitable[Any]:
            return invoke(self._inner, state, config, **options)

        if not node:
            return await (triage.around(call, input) if triage else call(input))
        with node.running(config):
            node.returned = await (triage.around(call, input) if triage else call(input))
        await node.run.judge()
        return node.result()


PATCHES = Patches(
    "LangGraph",
    wraps={
        "langgraph.pregel:Pregel.stream": partial(_stream, _follow_blocking),
        "langgraph.pregel:Pregel.astream": partial(_stream, _follow),
    },
    needs=[
        "langgraph.pregel._read:PregelNode.bound",
        "langgraph.pregel._read:PregelNode.copy",
        "langgraph.pregel._read:PregelNode.node",
        "langgraph.pregel._read:PregelNode.subgraphs",
        "langgraph._internal._constants:CONFIG_KEY_CHECKPOINTER",
        "langgraph._internal._constants:CONFIG_KEY_RESUMING",
        "langgraph._internal._constants:CONFIG_KEY_SCRATCHPAD",
        "langgraph._internal._scratchpad:PregelScratchpad.subgraph_counter",
    ],
)
