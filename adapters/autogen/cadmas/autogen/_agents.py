"""Reads AgentChat's agents. What it gives no public way to read is in the table in _teams.py."""

from collections.abc import Mapping, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent, CodeExecutorAgent, UserProxyAgent
from autogen_agentchat.base import ChatAgent, Handoff

from cadmas._options import Options
from cadmas._router import Member, Router
from cadmas._specialists import Specialist


def router_for(
    agents: Sequence[ChatAgent], options: Options, kind: type = Options, name: str | None = None
) -> Router:
    """Return the router of a Pool, of a selector or of routed handoffs."""
    return Router([_member(agent) for agent in agents], options, kind, name=name)


def _member(agent: ChatAgent) -> Member:
    if not isinstance(agent, ChatAgent):
        raise TypeError(
            f"a pool's members must be chat agents, not {type(agent).__name__}; "
            "to make a team a member, wrap it in a SocietyOfMindAgent"
        )
    human, opaque = isinstance(agent, UserProxyAgent), not reports_its_actions(agent)
    return Member(agent.name, agent.description, model_of(client_of(agent)), human, opaque)


def router_of(agent: object) -> Router | None:
    """Return the pool that takes a participant's turns, in whichever way it was made."""
    return vars(agent).get("_cadmas_router")


def unwrapped(agent: object) -> Any:
    """Return the agent behind a message filter or behind routed handoffs."""
    while inner := getattr(agent, "_wrapped_agent", None):
        agent = inner
    return agent


def client_of(agent: object) -> object:
    return getattr(unwrapped(agent), "_model_client", None)


def model_of(client: object) -> object:
    inner = getattr(client, "client", client)  # a cache keeps its own there
    return getattr(inner, "_create_args", {}).get("model") or getattr(inner, "_model_name", None)


def instructions_of(agent: object) -> str:
    messages = getattr(unwrapped(agent), "_system_messages", None) or ()
    return "\n".join(message.content for message in messages)


def handoffs_of(agent: object) -> Mapping[str, Handoff]:
    """Return an agent's handoffs by the names of their tools, if it declares any."""
    return getattr(unwrapped(agent), "_handoffs", {})


def tools_of(agent: object) -> list[Any]:
    return getattr(unwrapped(agent), "_tools", None) or []


def callees_of(agent: object) -> list[Specialist]:
    """Return the agents and teams that are an agent's tools. A team goes by its tool's name."""
    callees = []
    for tool in tools_of(agent):
        if runner := getattr(tool, "_task_runner", None):
            name = runner.name if isinstance(runner, ChatAgent) else tool.name
            vars(runner)["_cadmas_tool"] = name
            callees.append(Specialist(name, tool.description, router_of(runner), True))
    return callees


def reports_its_actions(agent: ChatAgent) -> bool:
    """Say whether an agent is known to yield an event before anything that it does."""
    stream = type(unwrapped(agent)).on_messages_stream
    return stream is AssistantAgent.on_messages_stream or (
        stream is CodeExecutorAgent.on_messages_stream and client_of(agent) is not None
    )
