"""Follows the runs of graphs that are watched, or that have a pool.

A node sees neither the other nodes nor the end of a run. So this wraps Pregel's `stream` and
`astream`, which every other way to run a graph goes through, and each node of such a graph.
Every other graph is left alone.
"""

import functools
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Any, TypeVar

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.errors import ParentCommand
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.pregel._read import PregelNode
from langgraph.pregel._utils import get_function_nonlocals
from typing_extensions import Unpack

from cadmas._options import Settings, WatchOptions, never_raises
from cadmas._router import Router
from cadmas.langgraph._agents import model_node
from cadmas.langgraph._chat import Chat, running
from cadmas.langgraph._layout import Graph, Layout
from cadmas.langgraph._triage import ModelCall, commands_of
from cadmas.langgraph._turn import Turn

G = TypeVar("G", bound=Graph)

_END = object()


def watch(graph: G, **options: Unpack[WatchOptions]) -> G:
    """Record the compiled graph's runs, and return it. It changes nothing in them."""
    if not isinstance(graph, CompiledStateGraph):
        raise TypeError(f"watch takes what StateGraph.compile returns, not {type(graph).__name__}")
    settings = Settings(options, WatchOptions)
    instrument()
    layout = _layout_of(graph) or _follow(graph, {})
    layout.watch = settings
    for agent in layout.subgraphs.values():
        if name := model_node(agent):
            _run_through(agent.nodes[name], ModelCall(agent, agent.nodes[name].bound))
    return graph


@functools.cache
def instrument() -> None:
    """Wrap the methods of every graph. Only a graph that is followed notices."""
    base: Any = Pregel
    stream, astream = base.stream, base.astream

    @functools.wraps(stream)
    def followed_stream(self: Graph, input: Any, *more: Any, **options: Any) -> Any:  # noqa: A002
        chunks, layout = stream(self, input, *more, **options), _layout_of(self)
        return _followed(Chat(layout, input), chunks) if layout else chunks

    @functools.wraps(astream)
    def followed_astream(self: Graph, input: Any, *more: Any, **options: Any) -> Any:  # noqa: A002
        chunks, layout = astream(self, input, *more, **options), _layout_of(self)
        return _followed_async(Chat(layout, input), chunks) if layout else chunks

    base.stream, base.astream = followed_stream, followed_astream


def _layout_of(graph: Graph) -> Layout | None:
    """Return the layout of a graph that is followed. A copy of a graph shares its nodes."""
    if not isinstance(graph, CompiledStateGraph):
        return None
    known = vars(next(iter(graph.nodes.values())))
    if "_cadmas" not in known:
        layout = None
        with never_raises():
            found = {name: _pool_in(node.bound) for name, node in graph.nodes.items()}
            if pools := {name: router for name, router in found.items() if router}:
                layout = _follow(graph, pools)
        known.setdefault("_cadmas", layout)
    return known["_cadmas"]  # type: ignore[no-any-return]


def _pool_in(node: object) -> Router | None:
    """Return the pool that a node is, or that its function refers to."""
    function = getattr(node, "func", None) or getattr(node, "afunc", None)
    for value in (node, *(get_function_nonlocals(function) if function else ())):
        if isinstance(
            router := getattr(getattr(value, "__self__", value), "_cadmas_router", None), Router
        ):
            return router
    return None


def _follow(graph: Graph, pools: dict[str, Router]) -> Layout:
    layout = Layout(graph, pools)
    for name in layout.names:
        _run_through(graph.nodes[name], _Node(layout, name, graph.nodes[name].bound))
    vars(next(iter(graph.nodes.values())))["_cadmas"] = layout
    return layout


def _run_through(node: PregelNode, wrapper: Runnable[Any, Any]) -> None:
    """Change only what is run. Drawing the graph, or reading its state, finds what it did."""
    vars(node)["node"] = node.copy({"bound": wrapper}).node


@contextmanager
def _inside(chat: Chat) -> Iterator[None]:
    token = running.set(chat)
    try:
        yield
    finally:
        running.reset(token)


def _followed(chat: Chat, chunks: Any) -> Iterator[Any]:
    error = None
    try:
        with closing(chunks):
            while True:
                with _inside(chat):  # not across the yield, where the caller's code runs
                    chunk = next(chunks, _END)
                if chunk is _END:
                    return
                yield chunk
    except BaseException as raised:
        error = raised
        raise
    finally:
        chat.end(error)
        chat.judge()


async def _followed_async(chat: Chat, chunks: Any) -> AsyncIterator[Any]:
    error = None
    try:
        async with aclosing(chunks):
            while True:
                with _inside(chat):
                    chunk = await anext(chunks, _END)
                if chunk is _END:
                    return
                yield chunk
    except BaseException as raised:
        error = raised
        raise
    finally:
        chat.end(error)
        await chat.judge_async()


class _Node(Runnable[Any, Any]):
    """Runs a node as a turn of the chat that is running."""

    def __init__(self, layout: Layout, name: str, inner: Runnable[Any, Any]) -> None:
        self._layout, self._node, self._inner = layout, name, inner

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if not (config and (turn := self._enter(input, config))):
            return self._inner.invoke(input, config, **options)
        with self._taking(turn, config):
            if commands := commands_of(turn, config):
                returned = commands.run(self._inner, config, **options)
            else:
                returned = self._inner.invoke(input, config, **options)
        self._leave(turn, returned)
        turn.chat.judge()
        return returned

    async def ainvoke(
        self,
        input: Any,  # noqa: A002
        config: RunnableConfig | None = None,
        **options: Any,
    ) -> Any:
        if not (config and (turn := self._enter(input, config))):
            return await self._inner.ainvoke(input, config, **options)
        with self._taking(turn, config):
            if commands := commands_of(turn, config):
                returned = await commands.run_async(self._inner, config, **options)
            else:
                returned = await self._inner.ainvoke(input, config, **options)
        self._leave(turn, returned)
        await turn.chat.judge_async()
        return returned

    def _enter(self, state: object, config: RunnableConfig) -> Turn | None:
        if (chat := running.get()) and chat.layout is self._layout:
            with never_raises():
                return chat.enter(self._node, state, config)
        return None

    @contextmanager
    def _taking(self, turn: Turn, config: RunnableConfig) -> Iterator[None]:
        try:
            with turn.listening(config):
                yield
        except ParentCommand as command:  # a handoff from inside a subgraph
            self._leave(turn, command)
            raise
        except BaseException as error:
            turn.chat.stopped(turn.job, error)
            raise

    def _leave(self, turn: Turn, returned: object) -> None:
        with never_raises(), turn.chat.lock:
            turn.chat.leave(turn, turn.finish(returned))
