"""What a graph's builder says about its nodes."""

from collections.abc import Collection
from typing import Any

from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

from cadmas._options import Settings
from cadmas._router import Router
from cadmas._triage import Specialist
from cadmas.langgraph._agents import model_node

Graph = CompiledStateGraph[Any, Any, Any, Any]


class Layout:
    """The nodes of one graph, and the choices between them. Without a graph it is empty."""

    def __init__(self, graph: Graph | None = None, pools: dict[str, Router] | None = None) -> None:
        self.watch: Settings | None = None
        # The nodes that run a Pool.
        self.pools = pools or {}
        self.names: Collection[str] = frozenset(graph.builder.nodes if graph else ())
        self.tool_nodes: set[str] = set()
        # The nodes that run a graph of their own, and so are agents.
        self.subgraphs: dict[str, Any] = {}
        # Whether each node is an agent. A function that has not run is neither.
        self.agents: dict[str, bool] = {}
        self._choices: dict[str, set[str]] = {}
        self._renamed: dict[str, str] = {}
        self.fixed_order = True
        if graph:
            self._read(graph)

    def _read(self, graph: Graph) -> None:
        builder = graph.builder
        for name, spec in builder.nodes.items():
            if isinstance(spec.runnable, ToolNode):
                self.tool_nodes.add(name)
            elif (inner := graph.nodes[name].subgraphs) and name not in self.pools:
                self.subgraphs[name] = inner[0]
            branches = builder.branches.get(name, {}).values()
            ends = [end for branch in branches for end in (branch.ends or {}).values()]
            self._choices[name] = {*(spec.ends or ()), *ends} & builder.nodes.keys()
        # A node with no edge out may send the request anywhere, by a command.
        with_edges = {start for start, _ in builder.edges}
        self.fixed_order = with_edges.issuperset(self.names) and not (
            any(self._choices.values()) or any(map(builder.branches.get, self.names))
        )
        self.agents = dict.fromkeys([*self.subgraphs, *self.pools], True)
        if node := model_node(graph):  # the graph is one agent
            self._renamed[node], self.fixed_order = graph.get_name(), True

    def agent_of(self, node: str) -> str:
        return self._renamed.get(node, node)

    def within_reach(self, node: str | None) -> list[str]:
        """Return the nodes that a node declares as its choices, but for those that are no agents."""
        choices = self._choices.get(node or "", set()) - self.tool_nodes - {node}
        return sorted(name for name in choices if self.agents.get(name, True))

    def specialists(self, node: str | None) -> list[Specialist]:
        return [self.specialist(name) for name in self.within_reach(node)]

    def specialist(
        self, node: str, *, description: str | None = None, out_of_reach: bool = False
    ) -> Specialist:
        """Return a node as a choice. One that may stand for a human is never the sidecar's."""
        unknown = not self.agents.get(node)
        return Specialist(node, description, self.pools.get(node), out_of_reach or unknown)
