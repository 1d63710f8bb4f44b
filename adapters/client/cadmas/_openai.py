"""Reads the replies of OpenAI's Chat Completions API, as its client and LiteLLM give them."""

from collections.abc import Sequence
from typing import Any

from cadmas._model_call import Completion, ToolCall
from cadmas._text import text_of


def read_completion(completion: Any) -> Completion:
    message = completion.choices[0].message
    calls = [_call(call) for call in message.tool_calls or ()]
    return Completion(text_of(message.content), calls, *_tokens(completion))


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
    return Completion(text_of(text), calls, *_tokens(chunks[-1]))


def shows_content(chunk: Any) -> bool:
    return any(choice.delta.content or choice.delta.tool_calls for choice in chunk.choices)


def _call(call: Any) -> ToolCall:
    function = getattr(call, "function", None)
    name, arguments = getattr(function, "name", ""), getattr(function, "arguments", "")
    return ToolCall(call.id or "", name or "", arguments or "")


def _tokens(reply: Any) -> tuple[int | None, int | None]:
    usage = getattr(reply, "usage", None)
    return (usage.prompt_tokens, usage.completion_tokens) if usage else (None, None)
