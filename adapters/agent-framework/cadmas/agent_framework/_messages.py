"""Reads Agent Framework's agents and messages."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from agent_framework_orchestrations._handoff import HANDOFF_FUNCTION_RESULT_KEY

from agent_framework import (
    AgentResponse,
    AgentSession,
    Content,
    InMemoryHistoryProvider,
    Message,
    normalize_messages,
)
from cadmas._job import Job
from cadmas._router import Router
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
                result = {
                    "role": "tool",
                    "content": _output(content),
                    "call": content.call_id or "",
                }
                history.append(entry | result)
        asks = message.role == "user" and any(c.type in ("data", "uri") for c in message.contents)
        if asks or (message.text and message.role in ("user", "assistant")):
            history.append(entry | {"content": text_of(message.text)})
    return history


def handoff_in(response: AgentResponse[Any]) -> str | None:
    """Return whom a response hands off to."""
    return next(filter(None, map(_target, contents_of(response.messages[-1:]))), None)


def is_hosted_call(content: Content) -> bool:
    return content.type.endswith("_tool_call") and not content.user_input_request


def arguments_of(call: Content) -> str:
    arguments = call.arguments or {}
    return arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)


def note_response(job: Job, response: AgentResponse[Any], given: Sequence[Message]) -> None:
    """Tell a job what its agent did. The call that a user has approved is among the `given`."""
    usage = response.usage_details or {}
    job.used(usage.get("input_token_count"), usage.get("output_token_count"))
    named = (c.function_call or c for c in contents_of([*given, *response.messages]))
    calls = {call.call_id: call for call in named if call.type == "function_call"}
    for message in response.messages:
        for content in message.contents:
            if is_hosted_call(content):
                job.called(content.type)
            elif content.type == "function_result" and not _target(content):
                call = calls.get(content.call_id, content)
                job.called(call.name or "tool", arguments_of(call), _output(content))
        if message.role == "assistant":
            typed = response._response_format and message is response.messages[-1]
            (job.gave if typed else job.said)(text_of(message.text))


def _output(result: Content) -> str:
    return text_of(str(result.result or ""))


def _target(content: Content) -> str | None:
    result = content.result if content.type == "function_result" else None
    if isinstance(result, str) and result.startswith(f'{{"{HANDOFF_FUNCTION_RESULT_KEY}"'):
        return str(json.loads(result)[HANDOFF_FUNCTION_RESULT_KEY])
    return None
