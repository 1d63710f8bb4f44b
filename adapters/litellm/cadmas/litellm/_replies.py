"""Reads and marks LiteLLM's replies: chat completions and responses, whole or streamed."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import Any

import litellm

from cadmas._coroutines import block_on
from cadmas._model_prompt import Completion
from cadmas._model_usage import read_usage
from cadmas._openai import read_completion, read_output

HEADER = "x-cadmas-decision-id"

Send = Callable[..., Coroutine[Any, Any, Any]]


def decision_id(reply: object) -> str | None:
    """Return the id to rate a router's reply by, or None if the sidecar did not route it."""
    found: str | None = (hidden(reply).get("additional_headers") or {}).get(HEADER)
    return found


def sign(reply: Any, decision: str) -> None:
    """Give a reply its decision's id, which a proxy sends as a header."""
    headers = hidden(reply).get("additional_headers") or {}
    reply._hidden_params["additional_headers"] = {**headers, HEADER: decision}


def hidden(reply: object) -> Mapping[str, Any]:
    return getattr(reply, "_hidden_params", None) or {}


def is_stream(reply: object) -> bool:
    return hasattr(reply, "__anext__") or hasattr(reply, "__next__")


def read(reply: Any, chunks: Sequence[Any]) -> Completion:
    """Return what a reply amounts to, with what LiteLLM says that it cost."""
    answer, cost = reply, hidden(reply).get("response_cost")
    if is_stream(reply):
        ends = [c.response for c in chunks if getattr(c, "type", None) == "response.completed"]
        log = reply.logging_obj
        # The stream's own list has the chunk with the usage, which a caller gets only on request.
        answer = (
            ends[-1]
            if ends
            else litellm.stream_chunk_builder(list(reply.chunks or chunks), log.messages)
        )
        cost = log.response_cost_calculator(result=answer)
    if isinstance(answer, litellm.ResponsesAPIResponse):
        return Completion(*read_output(answer.output), read_usage(answer.usage), cost=cost)
    return replace(read_completion(answer), cost=cost)


def follow(
    stream: Any,
    end: Callable[[Any, Sequence[Any]], Coroutine[Any, Any, None]],
    break_off: Callable[[BaseException], None],
    again: Send | None,
) -> None:
    """Call back once when a stream is over. It stays the object that a proxy knows how to send.

    If it breaks before its first word, it goes on as the stream that `again` gives.
    """
    chunks: list[Any] = []
    plain: Any = type(stream)
    rest: Any = None

    async def step(own: Any, other: Any) -> Any:
        nonlocal rest
        if rest is None:
            try:
                chunks.append(await own(stream))
                return chunks[-1]
            except BaseException as error:
                stream.__class__ = plain
                if isinstance(error, StopAsyncIteration):
                    await end(stream, chunks)
                    raise
                break_off(error)
                if not (again and isinstance(error, Exception)) or any(map(_has_words, chunks)):
                    raise
            rest = await again()
            stream.__class__, stream._hidden_params = Followed, hidden(rest)
        return await other(rest)

    class Followed(plain):  # type: ignore[misc]
        def __iter__(self) -> Any:
            return self

        def __aiter__(self) -> Any:
            return self

        def __next__(self) -> Any:
            try:
                return block_on(step(_awaited(plain.__next__), _awaited(next)))
            except StopAsyncIteration:
                raise StopIteration from None

        async def __anext__(self) -> Any:
            return await step(plain.__anext__, anext)

        async def aclose(self) -> None:
            self.__class__ = plain
            break_off(GeneratorExit())
            if close := getattr(self if rest is None else rest, "aclose", None):
                await close()

    stream.__class__ = Followed


def _awaited(take: Callable[[Any], Any]) -> Send:
    """Return a blocking stream's `next` in the form of `anext`."""

    async def call(stream: Any) -> Any:
        try:
            return take(stream)
        except StopIteration:
            raise StopAsyncIteration from None

    return call


def _has_words(chunk: Any) -> bool:
    deltas = [choice.delta.model_dump(exclude={"role"}) for choice in getattr(chunk, "choices", ())]
    return bool(getattr(chunk, "delta", None)) or any(any(delta.values()) for delta in deltas)
