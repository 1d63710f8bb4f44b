"""One form for streamed and whole replies: any updates, and then the response."""

from collections.abc import AsyncGenerator, AsyncIterable, Callable
from contextlib import aclosing
from typing import Any

from agent_framework import AgentResponse, ResponseStream

Items = AsyncGenerator[Any, None]


async def items_of(call: Callable[[], Any]) -> Items:
    """Call an agent's `run` or a client's `get_response`, and unpack what it returns."""
    reply = call()
    if not isinstance(reply, AsyncIterable):
        yield await reply
    elif isinstance(reply, ResponseStream):
        async with reply:
            async for update in reply:
                yield update
            yield await reply.get_final_response()
    else:  # an agent of the program's own may stream with a plain generator
        updates = []
        async for update in reply:
            updates.append(update)
            yield update
        yield AgentResponse.from_updates(updates)


def reply_of(items: Items, *, stream: bool, kind: Any = AgentResponse) -> Any:
    """Do the reverse of `items_of`, for a response of the given class."""
    responses = []

    async def updates() -> Items:
        async with aclosing(items):
            async for item in items:
                if isinstance(item, kind):
                    responses.append(item)
                else:
                    yield item

    async def whole() -> Any:
        async for _ in updates():
            pass
        return responses[-1]

    def final(seen: Any) -> Any:
        # A stream that its reader closed early has no response of its own.
        return responses[-1] if responses else kind.from_updates(seen)

    return ResponseStream(updates(), finalizer=final) if stream else whole()
