"""Reads a graph's state, and what a node returns."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.constants import END
from langgraph.errors import ParentCommand
from langgraph.types import Command, Send
from pydantic import BaseModel

from cadmas._specialists import is_written
from cadmas._text import as_json, text_of

# How langgraph-supervisor marks the messages that it writes in a worker's name.
_HANDOFF_BACK = "__is_handoff_back"


def values_of(state: object) -> Mapping[str, Any]:
    """Return the fields of a state or of an update, whatever its schema."""
    if isinstance(state, Mapping):
        return state
    if isinstance(state, BaseMessage | list):
        return {"messages": state}
    if isinstance(state, BaseModel):
        return dict(state)
    if dataclasses.is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    return {"": state}


def messages_in(state: object) -> list[BaseMessage]:
    return _converted(_listed(state))


def is_users(message: BaseMessage, nodes: Collection[str] = ()) -> bool:
    """Say whether the user wrote a message. Agents sign theirs, and LangChain marks its summaries."""
    marked = message.name in nodes or "lc_source" in message.additional_kwargs
    return isinstance(message, HumanMessage) and not marked


def transcript(
    messages: Iterable[BaseMessage], nodes: Collection[str] = ()
) -> list[dict[str, str]]:
    """Return the messages' text. A human message that one of `nodes` signed is that agent's."""
    entries = []
    for message in messages:
        entry = {"name": message.name or "", "content": text_of(message.content)}
        if is_users(message, nodes):
            entries.append(entry | {"role": "user"})
        elif isinstance(message, ToolMessage):
            entries.append(entry | {"role": "tool", "call": message.tool_call_id})
        elif entry["content"] and (isinstance(message, AIMessage) or message.name in nodes):
            entries.append(entry | {"role": "assistant"})
    return entries


def request_in(state: object, nodes: Collection[str]) -> str:
    """Return the text of the user's latest message, or all that of a state without messages."""
    if not (messages := messages_in(state)):
        return _text_in(values_of(state).values(), nodes)
    return next((text_of(m.content) for m in reversed(messages) if is_users(m, nodes)), "")


def without_written_calls(state: object) -> dict[str, Any] | None:
    """Return a state without the handoffs that Cadmas wrote, or None if it has none."""
    messages = messages_in(state)
    kept = [message for message in messages if not _is_written(message)]
    return {**state, "messages": kept} if isinstance(state, dict) and kept != messages else None


def _is_written(message: BaseMessage) -> bool:
    calls = [call["id"] for call in getattr(message, "tool_calls", ())]
    return any(map(is_written, [*calls, getattr(message, "tool_call_id", None)]))


def restoring(before: object, after: object, sender: str, receiver: str) -> dict[str, Any]:
    """Return the update that takes back a handoff tool's messages, and its note of who is active."""
    old, known = values_of(before), {message.id for message in messages_in(before)}
    notes = (key for key, to in values_of(after).items() if isinstance(to, str) and to == receiver)
    added = [RemoveMessage(m.id) for m in messages_in(after) if m.id and m.id not in known]
    return {key: old.get(key, sender) for key in notes} | {"messages": added}


def awaits_tools(messages: Sequence[BaseMessage]) -> bool:
    return bool(messages and getattr(messages[-1], "tool_calls", None))


def hosted_calls(message: BaseMessage) -> list[tuple[str, str]]:
    """Return the name and arguments of each tool that a model's provider ran for it."""
    blocks = () if isinstance(message.content, str) else message.content_blocks
    return [(b["name"], as_json(b.get("args"))) for b in blocks if b["type"] == "server_tool_call"]


class Output:
    """What a node added to the state that it was given, and where it sent the request."""

    def __init__(self, state: object, returned: object) -> None:
        if isinstance(returned, ParentCommand):
            returned = returned.args[0]
        parts = list(returned) if isinstance(returned, list | tuple) else [returned]
        if not any(isinstance(part, Command) for part in parts):
            parts = [returned]
        self.targets = [target for part in parts for target in targets_of(part)]
        updates = [part.update if isinstance(part, Command) else part for part in parts]
        before, known = values_of(state), {_identity(message) for message in _listed(state)}
        added = [m for update in updates for m in _listed(update) if _identity(m) not in known]
        self.messages = _converted(added)
        self.speaks = any(not isinstance(m, HumanMessage | ToolMessage) for m in self.messages)
        self._has_messages = "messages" in before
        self._changes = {
            name: value
            for update in updates
            for name, value in values_of(update).items()
            if value is not None and value is not before.get(name)
        }

    @property
    def structured(self) -> str | None:
        """The typed answer of an agent that has a response format."""
        answer = self._changes.get("structured_response")
        return None if answer is None else as_json(answer)

    @property
    def reply(self) -> BaseMessage | None:
        """The last message that the node wrote itself."""
        written = (m for m in reversed(self.messages) if not isinstance(m, ToolMessage))
        return next((m for m in written if _HANDOFF_BACK not in m.response_metadata), None)

    def words(self, nodes: Collection[str]) -> str:
        """Return the node's last words. The name of a node, as a router writes, is none."""
        if self.reply:
            return text_of(self.reply.content)
        return "" if self._has_messages else _text_in(self._changes.values(), nodes)


def targets_of(returned: object) -> list[str]:
    """Return the nodes that a command goes to."""
    if not isinstance(returned, Command):
        return []
    goto = [returned.goto] if isinstance(returned.goto, str | Send) else returned.goto
    names = (target.node if isinstance(target, Send) else target for target in goto)
    return [name for name in names if name != END]


def _listed(state: object) -> Sequence[Any]:
    messages = values_of(state).get("messages") or []
    return messages if isinstance(messages, list) else [messages]


def _identity(message: object) -> object:
    return getattr(message, "id", None) or id(message)


def _converted(entries: Iterable[Any]) -> list[BaseMessage]:
    messages: list[BaseMessage] = []
    for entry in entries:
        if not isinstance(entry, BaseMessage):
            with suppress(Exception):  # the program's list may hold anything
                messages += convert_to_messages([entry])
        elif not isinstance(entry, RemoveMessage):
            messages.append(entry)
    return messages


def _text_in(values: Iterable[object], nodes: Collection[str]) -> str:
    parts = (part for value in values for part in (value if isinstance(value, list) else [value]))
    return text_of([part for part in parts if isinstance(part, str) and part not in nodes])
