"""A team plan as a GraphFlow."""

import re
from collections.abc import Callable

from autogen_agentchat.agents import (
    AssistantAgent,
    BaseChatAgent,
    MessageFilterAgent,
    MessageFilterConfig,
    PerSourceFilter,
)
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_core.models import ChatCompletionClient

from cadmas.answers import Role, Team

_NAME_CHARS = 48


def graph_flow(
    plan: Team, player: ChatCompletionClient | Callable[[str, Role], BaseChatAgent]
) -> GraphFlow:
    """Return a team that follows the plan. The last message of its run is the answer.

    `player` is the backbone's model client, or a function that builds a new
    agent, with the given name, for a role.
    """
    *advisers, answerer = plan.roles
    graph = DiGraphBuilder()
    latest: dict[str, str] = {}
    # Rounds are laid end to end, a node for each turn, so the graph has no cycle.
    for number, role in enumerate([*advisers * plan.rounds, answerer], 1):
        name = f"turn{number}_{re.sub(r'[^A-Za-z0-9]+', '_', role.name)[:_NAME_CHARS]}"
        speakers = [edge.from_ for edge in plan.edges if edge.to == role.name] + [role.name]
        heard = [latest[speaker] for speaker in speakers if speaker in latest]
        if isinstance(player, ChatCompletionClient):
            agent: BaseChatAgent = AssistantAgent(name, player, system_message=role.prompt)
        else:
            agent = player(name, role)
        if agent.name != name:
            raise ValueError(
                f"the agent for {role.name!r} must take the name it is given, {name!r}"
            )
        # A GraphFlow's edges order the turns, but every message still goes to everyone.
        sources = [PerSourceFilter(source=source) for source in ("user", *heard)]
        graph.add_node(MessageFilterAgent(name, agent, MessageFilterConfig(per_source=sources)))
        for source in heard:
            graph.add_edge(source, name)
        latest[role.name] = name
    return GraphFlow(graph.get_participants(), graph.build())
