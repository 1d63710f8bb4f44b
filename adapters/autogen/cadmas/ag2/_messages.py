"""Reads AG2's agents and messages."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from autogen import Agent, UserProxyAgent

from cadmas._pool_job import History
from cadmas._router import Router
from cadmas._text import text_of

Message = Mapping[str, Any]


def is_human(agent: Agent) -> bool:
    mode = getattr(agent, "human_input_mode", "NEVER")
    return mode == "ALWAYS" or (isinstance(agent, UserProxyAgent) and mode != "NEVER")


def router_of(agent: Agent) -> Router | None:
    return vars(agent).get("_cadmas_router")


def model_of(agent: Agent) -> object:
    config = getattr(agent, "llm_config", None)
    return next((entry["model"] for entry in config["config_list"]), None) if config else None


def calls_in(message: object) -> list[Message]:
    """Return the name and the arguments of each tool that a message calls."""
    if not isinstance(message, Mapping):
        return []
    calls = [call.get("function", {}) for call in message.get("tool_calls") or ()]
    return [*calls, *filter(None, [message.get("function_call")])]


def is_tool_result(message: object) -> bool:
    return isinstance(message, Mapping) and bool(
        message.get("tool_responses") or message.get("role") == "function"
    )


def text_in(message: object) -> str:
    return text_of(message.get("content") if isinstance(message, Mapping) else message)


def history_of(messages: Iterable[Message], is_users: Callable[[Message], bool]) -> History:
    def role(message: Message) -> str:
        return "tool" if is_tool_result(message) else "user" if is_users(message) else "assistant"

    said = (message for message in messages if not calls_in(message))
    return [{"role": role(m), "name": m.get("name", ""), "content": text_in(m)} for m in said]
