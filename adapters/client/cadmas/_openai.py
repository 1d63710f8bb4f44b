"""Reads and translates messages in the forms of OpenAI's Chat Completions and Responses APIs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cadmas._model_prompt import Completion, Placeholder, ToolCall
from cadmas._model_usage import read_usage
from cadmas._specialists import call_id
from cadmas._text import text_of

# What Gemini takes in place of the signature of a call that it did not write.
_SIGNATURE = "skip_thought_signature_validator"
_WANTED: dict[str, Placeholder] = {"gemini": "thought_signature", "deepseek": "reasoning_content"}
# Items that only led to a message. Any other, such as a compacted history, must not be lost.
_DROPPED = ("reasoning", "web_search_call", "file_search_call")
_PRIVATE = {
    *("reasoning", "reasoning_content", "reasoning_details", "reasoning_items", "thinking_blocks"),
    *("extra_content", "provider_data", "provider_specific_fields"),
}
_IMAGE_PARTS = {"image_url", "input_image", "image"}


def history_of(messages: Iterable[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Return the messages' text, with each tool call's id as `call`."""
    history = []
    for message in messages:
        call = message.get("tool_call_id") or ("output" in message and message.get("call_id"))
        role = "tool" if call else message.get("role")
        text = text_of(message.get("content") or message.get("output"))
        if role in ("user", "tool") or (text and role == "assistant"):
            name = message.get("sender") or message.get("tool_name") or message.get("name") or ""
            entry = {"role": str(role), "name": str(name), "content": text}
            history.append(entry | {"call": str(call)} if call else entry)
    return history


def needs_of(
    contents: Iterable[object], *, tools: object = None, structured: object = None
) -> set[str]:
    """Return what a request asks of a model: abilities, each tool, and each kind of part."""
    parts = (part for content in contents if isinstance(content, list) for part in content)
    kinds = {str(part.get("type")) for part in parts if isinstance(part, Mapping)}
    listed = tools if isinstance(tools, list | tuple) else [tools]
    named = {f"tool {_name_of(tool)}" for tool in listed if tool}
    asked = {"tools": named, "images": kinds & _IMAGE_PARTS, "structured_output": structured}
    return {*named, *kinds, *(ability for ability, wanted in asked.items() if wanted)}


def contents_of(messages: Iterable[Mapping[str, Any]]) -> list[object]:
    return [m.get("content") or m.get("output") for m in messages if m.get("role") != "assistant"]


def translate(messages: Sequence[Any], placeholder: Placeholder | None) -> list[Any]:
    """Return the messages without any provider's private state."""
    plain: list[Any] = []
    for message in messages:
        kind = message.get("type")
        if kind == "function_call":
            call = _without(message, {"id", *_PRIVATE})
            if placeholder == "thought_signature":
                call["provider_data"] = {placeholder: _SIGNATURE}
            elif placeholder and not (plain and plain[-1].get("type") == kind):
                summary = [{"type": "summary_text", "text": " "}]
                plain.append({"type": "reasoning", "id": "rs_0", "summary": summary})
            plain.append(call)
        elif kind == "message" and message.get("role") == "assistant":
            plain.append({"role": "assistant", "content": text_of(message.get("content"))})
        elif message.get("role") == "assistant":
            plain.append(_plain_reply(message, placeholder))
        elif kind not in _DROPPED:
            plain.append(message)
    return plain


def _plain_reply(message: Mapping[str, Any], placeholder: Placeholder | None) -> dict[str, Any]:
    reply = _without(message, _PRIVATE)
    if calls := [_without(dict(call), _PRIVATE) for call in message.get("tool_calls") or ()]:
        reply["tool_calls"] = calls
        if placeholder == "thought_signature":
            calls[0]["extra_content"] = {"google": {placeholder: _SIGNATURE}}
        elif placeholder:
            reply[placeholder] = " "
    return reply


def written(call: Mapping[str, Any], model: str) -> list[Any]:
    """Return a tool call that no model made, with the placeholder that a model wants beside it."""
    wanted = (field for family, field in _WANTED.items() if family in model.lower())
    return translate([call], next(wanted, None))


def written_message(tool: str, model: str) -> dict[str, Any]:
    """Return a message of Chat Completions that hands off in a model's place."""
    call = {"id": call_id(), "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return dict(written({"role": "assistant", "tool_calls": [call]}, model)[0])


def read_completion(completion: Any) -> Completion:
    if not completion.choices:
        return Completion()
    message = completion.choices[0].message
    calls = [_call(call) for call in message.tool_calls or ()]
    return Completion(
        text_of(message.content), calls, read_usage(getattr(completion, "usage", None))
    )


def read_output(items: Sequence[Any]) -> tuple[str, list[ToolCall]]:
    """Return the text and the tool calls of a response's items."""
    output = [
        item if isinstance(item, Mapping) else item.model_dump(warnings=False) for item in items
    ]
    calls = [
        ToolCall(item["call_id"], item.get("name") or item["type"], item.get("arguments") or "")
        for item in output
        if item.get("call_id")
    ]
    return text_of([item.get("content") for item in output if item["type"] == "message"]), calls


def read_chunks(chunks: Sequence[Any]) -> Completion:
    deltas = [chunk.choices[0].delta for chunk in chunks if chunk.choices]
    parts: dict[int, list[ToolCall]] = {}
    for delta in deltas:
        for call in delta.tool_calls or ():
            parts.setdefault(call.index, []).append(_call(call))
    calls = [
        ToolCall(some[0].id, some[0].name, "".join(part.arguments for part in some))
        for some in parts.values()
    ]
    text = "".join(delta.content or "" for delta in deltas)
    return Completion(text_of(text), calls, read_usage(chunks[-1].usage) if chunks else None)


def shows_content(chunk: Any) -> bool:
    return any(choice.delta.content or choice.delta.tool_calls for choice in chunk.choices or ())


def _without(message: Mapping[str, Any], fields: set[str]) -> dict[str, Any]:
    return {key: value for key, value in message.items() if key not in fields}


def _name_of(tool: Any) -> object:
    if isinstance(tool, Mapping):
        return (tool.get("function") or tool).get("name") or tool.get("type")
    return getattr(tool, "name", None) or getattr(tool, "__name__", type(tool).__name__)


def _call(call: Any) -> ToolCall:
    function = getattr(call, "function", None)
    name, arguments = getattr(function, "name", ""), getattr(function, "arguments", "")
    return ToolCall(call.id or "", name or "", arguments or "")
