"""Reads an agent that create_agent or create_react_agent has built."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

# The metadata that names the target of a handoff tool of langgraph-swarm or -supervisor.
DESTINATION = "__handoff_destination"

_MODEL_NODES = {"model": "langchain.agents.", "agent": "langgraph.prebuilt."}


def model_node(agent: object) -> str | None:
    """Return the name of the node that calls a prebuilt agent's model."""
    if isinstance(agent, CompiledStateGraph):
        for name, package in _MODEL_NODES.items():
            function = getattr(getattr(agent.nodes.get(name), "bound", None), "func", None)
            if getattr(function, "__module__", "").startswith(package):
                return name
    return None


def is_prebuilt(agent: object) -> bool:
    """Say whether an agent is known to act only through tools, whose calls are seen."""
    return model_node(agent) is not None


def tools_of(agent: Any) -> list[BaseTool]:
    node = getattr(agent.nodes.get("tools"), "bound", None)
    return list(node.tools_by_name.values()) if isinstance(node, ToolNode) else []


def is_plain(agent: Any) -> bool:
    """Say whether an agent has no middleware, hook or hosted tool, which may guard its calls."""
    settings = _settings_of(agent)
    return not (
        agent.builder.nodes.keys() - {model_node(agent), "tools"}
        or settings.get("wrap_model_call_handler")
        or any(isinstance(tool, dict) for tool in settings.get("default_tools", ()))
    )


def target_of(tool: BaseTool, nodes: Collection[str]) -> str | None:
    """Return the node that a tool hands off to, by its metadata or else by its name."""
    if target := (tool.metadata or {}).get(DESTINATION):
        return str(target) if target in nodes else None
    if match := re.fullmatch(r"(?:transfer|handoff)(?:_back)?_to_(.+)", tool.name):
        return next((name for name in (match[1], f"{match[1]}_agent") if name in nodes), None)
    return None


def model_name(model: object) -> str | None:
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), None)


def model_name_in(agent: object) -> str | None:
    return model_name(_settings_of(agent).get("model"))


def _settings_of(agent: Any) -> dict[str, Any]:
    """Return what the agent was created with, which only its model node's closure keeps."""
    settings = {}
    if name := model_node(agent):
        function = agent.nodes[name].bound.func
        for variable, cell in zip(function.__code__.co_freevars, function.__closure__, strict=True):
            with suppress(ValueError):  # it was never set
                settings[variable] = cell.cell_contents
    return settings
