"""What a graph's builder says about its nodes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableBinding
from langchain_core.tools import BaseTool
from langgraph.constants import END
from langgraph.graph import MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

from cadmas._options import Settings
from cadmas._router import Router
from cadmas._specialists import Specialist
from cadmas.langgraph._agents import function_of, model_name, router_of, settings_of, variables_of

Graph = CompiledStateGraph[Any, Any, Any, Any]

# The node that calls the model, in the agents of create_agent and of create_react_agent.
_MODEL_NODES = {"model": "langchain.agents.", "agent": "langgraph.prebuilt."}


class Layout:
    """The nodes of one graph, and the choices between them. Without a graph it is empty."""

    def __init__(self, graph: Graph | None = None) -> None:
        self.watch: Settings | None = None
        self.followed = False
        self._builder = builder = graph.builder if graph else StateGraph(MessagesState)
        self._nodes = {name: spec.runnable for name, spec in builder.nodes.items()}
        self.names = frozenset(self._nodes)
        self.tool_nodes = {n: node for n, node in self._nodes.items() if isinstance(node, ToolNode)}
        # The nodes that run a Pool, and those that run a graph of their own.
        self.pools: dict[str, Router] = {}
        self.subgraphs: dict[str, object] = {}
        self.model_node: str | None = None
        for name, node in self._nodes.items():
            function = function_of(node)
            if str(getattr(function, "__module__", "")).startswith(_MODEL_NODES.get(name, ())):
                self.model_node = name
            values = [node, *variables_of(function).values()]
            if router := next(filter(None, map(router_of, values)), None):
                self.pools[name] = router
            elif graph and (inner := [*graph.nodes[name].subgraphs, *filter(_is_graph, values)]):
                self.subgraphs[name] = inner[0]
        # The nodes that are known to be agents. A function joins them once it has called a model.
        self.agents = {*self.pools, *self.subgraphs}
        # Whether its nodes are agents of their own when it runs inside another graph.
        self.is_team = not self.model_node and bool(self.pools or len(self.subgraphs) > 1)

    def choices(self, node: str) -> list[str]:
        """Return the nodes among which a node chooses, as far as it declares them."""
        branches = self._builder.branches.get(node, {}).values()
        ends = {end for branch in branches for end in (branch.ends or {}).values()}
        ends.update(self._builder.nodes[node].ends or () if node in self.names else ())
        return sorted((ends & self.names) - self.tool_nodes.keys() - {node})

    def branches_at(self, node: str) -> bool:
        return bool(self._builder.branches.get(node))

    def can_return(self, node: str, to: str) -> bool:
        """Say whether a command from a node to another would start no third."""
        ends = {end for start, end in self._builder.edges if start == node}
        return not self.branches_at(node) and ends <= {to, END}

    def brief(self, node: str) -> tuple[str | None, object]:
        """Return the model and the instructions of a node's agent, as far as they can be read."""
        if (inner := layout_of(self.subgraphs.get(node))) and inner.model_node:
            return inner.brief(inner.model_node)
        if self.model_node:
            settings = self._settings
            prompt = settings.get("system_message") or settings.get("prompt")
            return model_name(settings.get("model")), getattr(prompt, "text", prompt)
        function = function_of(self._nodes.get(node))
        values = variables_of(function).values()
        models = (model_name(v) for v in values if isinstance(v, BaseChatModel | RunnableBinding))
        return next(models, None), function

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return settings_of(self._nodes.get(self.model_node or ""))

    @cached_property
    def is_plain(self) -> bool:
        """Whether a prebuilt agent is known to have no middleware, hook or hosted tool."""
        settings = self._settings
        return not (
            self.names - {self.model_node, "tools"}
            or settings.get("wrap_model_call_handler", self.model_node == "model")
            or settings.get("awrap_model_call_handler")
            or any(isinstance(tool, dict) for tool in settings.get("default_tools", ()))
        )

    @cached_property
    def tools(self) -> list[BaseTool]:
        return [tool for node in self.tool_nodes.values() for tool in node.tools_by_name.values()]

    @cached_property
    def callees(self) -> list[Specialist]:
        """The agents that its tools run."""
        return [callee for tool in self.tools for callee in _callees_of(tool)]


def layout_of(graph: object) -> Layout | None:
    """Return a graph's layout. It is kept with the nodes, which copies of the graph share."""
    if not isinstance(graph, CompiledStateGraph):
        return None
    kept = vars(next(iter(graph.nodes.values())))
    layout: Layout = kept.get("_cadmas") or kept.setdefault("_cadmas", Layout(graph))
    return layout


def name_of(graph: Graph) -> str | None:
    name = (graph.config or {}).get("run_name") or graph.name
    return None if name == "LangGraph" else name


def _is_graph(value: object) -> bool:
    return isinstance(value, CompiledStateGraph)


def _callees_of(tool: BaseTool) -> Iterator[Specialist]:
    """Yield the agent that a tool refers to, or those in its table, as deepagents' `task` has."""
    for value in variables_of(function_of(tool)).values():
        if router := router_of(value):
            yield Specialist(router.label, tool.description, router, needs_model=True)
        elif _is_graph(value):
            yield Specialist(name_of(value) or tool.name, tool.description, needs_model=True)
        elif type(value) is dict and all(_is_graph(v) or router_of(v) for v in value.values()):
            for key, agent in value.items():
                lines = (line for line in tool.description.splitlines() if f"{key}:" in line)
                router = router_of(agent)
                name = router.label if router else name_of(agent) or tool.name
                yield Specialist(name, next(lines, None), router, needs_model=True)
