"""Reads Agent Framework's agents and messages."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

from agent_framework import (
    Agent,
    AgentResponse,
    AgentSession,
    Content,
    HistoryProvider,
    InMemoryHistoryProvider,
    Message,
    normalize_messages,
)
from cadmas._router import Router
from cadmas._specialists import Specialist
from cadmas._text import text_of


def router_of(agent: object) -> Router | None:
    """Return the router of a Pool, or of the copy that a handoff workflow has made of one."""
    routers = (getattr(each, "_cadmas_router", None) for each in middleware_of(agent))
    return next(filter(None, routers), None)


def middleware_of(agent: object) -> Sequence[object]:
    return getattr(agent, "middleware", None) or ()


def tools_of(agent: object) -> list[Any]:
    tools = getattr(agent, "default_options", {}).get("tools") or ()
    return [*tools, *getattr(agent, "mcp_tools", ())]


def callees_of(agent: object) -> list[Specialist]:
    """Return the agents that are an agent's tools, by `as_tool`."""
    callees = []
    for tool in tools_of(agent):
        if callee := getattr(tool, "_wrapped_agent", None):
            name = (isinstance(callee, Agent) and callee.name) or tool.name
            callees.append(Specialist(name, tool.description, router_of(callee), needs_model=True))
    return callees


def is_plain(agent: Any, *, handoffs: int = 0) -> bool:
    """Say whether an agent has no tool but its handoffs, and nothing that could be a guardrail."""
    additions = [*middleware_of(agent), *getattr(agent, "context_providers", ())]
    client = getattr(agent, "client", None)
    for each in getattr(client, "_models", {"": client}).values():  # a pool of models has several
        additions += getattr(each, "chat_middleware", ())
        additions += getattr(each, "function_middleware", ())
    own = (
        a for a in additions if not type(a).__module__.startswith("agent_framework_orchestrations")
    )
    return len(tools_of(agent)) == handoffs and all(isinstance(a, HistoryProvider) for a in own)


def contents_of(messages: Iterable[Message]) -> Iterator[Content]:
    return (content for message in messages for content in message.contents)


def text_in(messages: Iterable[Message]) -> str:
    return text_of([message.text for message in messages])


def user_words(given: object) -> str | None:
    """Return the user's last words in a workflow's input, or None if it holds no message."""
    given = getattr(given, "messages", given)
    parts: list[Any] = given if isinstance(given, list) else [given]
    if not (parts and all(isinstance(part, str | Message) for part in parts)):
        return None
    last = takewhile(lambda message: message.role == "user", reversed(normalize_messages(parts)))
    return text_in(reversed(list(last)))


def remembered(session: AgentSession | None) -> list[Message]:
    """Return a session's earlier messages, if they are kept in it and not by a service."""
    state = session.state.get(InMemoryHistoryProvider.DEFAULT_SOURCE_ID) if session else None
    return list(state.get("messages", ())) if state else []


def history_of(messages: Iterable[Message]) -> list[dict[str, str]]:
    """Return the text of the messages, with each tool call's id as `call`."""
    history = []
    for message in messages:
        entry = {"role": message.role, "name": message.author_name or ""}
        for content in message.contents:
            if content.type == "function_result":
                result = {"role": "tool", "call": content.call_id or ""}
                history.append(entry | result | {"content": output_of(content.result)})
        asks = message.role == "user" and any(c.type in ("data", "uri") for c in message.contents)
        if asks or (message.text and message.role in ("user", "assistant")):
            history.append(entry | {"content": text_of(message.text)})
    return history


def handoff_in(response: AgentResponse[Any], targets: Collection[str]) -> str | None:
    """Return whom a response hands off to: its last message is the result of that call."""
    results = {
        c.call_id for c in contents_of(response.messages[-1:]) if c.type == "function_result"
    }
    tools = {c.name for c in contents_of(response.messages) if c.call_id in results}
    return next((target for target in targets if f"handoff_to_{target}" in tools), None)


def words_in(response: AgentResponse[Any]) -> str:
    """Return an agent's last words. Those before a tool's result only announced its call."""
    spoken = (message for message in reversed(response.messages) if message.role == "assistant")
    return text_in(islice(spoken, 1))


def is_hosted_call(content: Content) -> bool:
    return content.type.endswith("_tool_call") and not content.user_input_request


def output_of(result: object) -> str:
    """Return the text of a tool's result."""
    parts = result if isinstance(result, list) else [result]
    return text_of([p.text if isinstance(p, Content) else str(p or "") for p in parts])
