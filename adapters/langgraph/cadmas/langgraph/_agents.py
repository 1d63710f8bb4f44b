"""Reads what a function refers to, and what a prebuilt agent was created with."""

import inspect
import re
from collections.abc import Collection
from contextlib import suppress
from types import FunctionType
from typing import Any

from langchain_core.tools import BaseTool

from cadmas._router import Router

# The metadata that names the target of a handoff tool of langgraph-swarm or -supervisor.
DESTINATION = "__handoff_destination"


def function_of(runnable: object) -> Any:
    """Return the function of a node or a tool, if it has one."""
    found = (getattr(runnable, name, None) for name in ("func", "afunc", "coroutine"))
    return next((inspect.unwrap(function) for function in found if function), None)


def variables_of(function: Any) -> dict[str, Any]:
    """Return what a function's code can name: its closure, its globals, and a method's fields."""
    if not hasattr(function, "__code__"):
        return {}
    code, variables = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it was never set
            variables[name] = cell.cell_contents
    for scope in (function.__globals__, getattr(getattr(function, "__self__", 0), "__dict__", {})):
        variables |= {name: scope[name] for name in code.co_names if name in scope}
    return variables


def settings_of(model_node: object) -> dict[str, Any]:
    """Return what a prebuilt agent was created with, which only its closures keep."""
    own = variables_of(function_of(model_node))
    inner = (variables_of(value) for value in own.values() if isinstance(value, FunctionType))
    return {name: value for variables in (*inner, own) for name, value in variables.items()}


def router_of(value: object) -> Router | None:
    """Return the router of a Pool, or of one of its methods."""
    pool = value.__self__ if inspect.ismethod(value) else value
    return inspect.getattr_static(pool, "_cadmas_router", None)  # type: ignore[no-any-return]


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
