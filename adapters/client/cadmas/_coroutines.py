"""Lets one coroutine serve both asyncio programs and blocking ones.

Whatever may wait for the sidecar or for a judge is written once, as a coroutine. Blocking code
runs it with `block_on`, under which each wait happens in place and nothing suspends.
"""

import asyncio
import contextvars
import functools
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, aclosing, nullcontext
from typing import Any, ParamSpec, TypeVar

from cadmas._transport import CONNECTIONS

P = ParamSpec("P")
T = TypeVar("T")

# The task that is inside `block_on`. Those that it starts inherit this, and are not blocked.
_blocked: contextvars.ContextVar[object] = contextvars.ContextVar("cadmas_blocked", default=None)


def _task() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


def is_blocking() -> bool:
    """Say whether the calling coroutine has no event loop to suspend to."""
    return _task() in (None, _blocked.get())


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end in this thread, whether or not the thread has an event loop."""
    token = _blocked.set(_task())
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    except RuntimeError as error:
        if str(error) == "coroutine raised StopIteration" and error.__cause__:
            raise error.__cause__ from None  # the program's own, which Python has wrapped
        raise
    finally:
        _blocked.reset(token)
    raise RuntimeError("a coroutine that was run for blocking code waited for an event loop")


def as_coroutine(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Return a blocking function in the form that a coroutine under `block_on` awaits."""

    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return function(*args, **kwargs)

    return call


async def as_stream(items: Iterable[T]) -> AsyncGenerator[T, None]:
    """Return blocking items in the form that a stream under `iterate` reads."""
    try:
        for item in items:
            yield item
    finally:
        if isinstance(items, Generator):
            items.close()


def iterate(stream: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """Read a stream under `block_on`."""
    try:
        while True:
            yield block_on(stream.asend(None))
    except StopAsyncIteration:
        return
    finally:
        block_on(stream.aclose())


@functools.cache
def _threads(_process: int) -> ThreadPoolExecutor:
    # Not the loop's default executor, where a handoff would queue behind slow
    # tools. Threads do not survive a fork, so each process has its own.
    return ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="cadmas")


async def off_loop(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Make a call to the sidecar inside the caller's trace, without holding up an event loop."""
    if is_blocking():
        return call(*args, **kwargs)
    context = contextvars.copy_context()
    future = _threads(os.getpid()).submit(lambda: context.run(call, *args, **kwargs))
    return await asyncio.wrap_future(future)


async def within(
    scope: Callable[[], AbstractContextManager[object]], stream: AsyncGenerator[T, None]
) -> AsyncGenerator[T, None]:
    """Pass on a stream that runs inside a scope. Its reader's code stays outside."""
    async with aclosing(stream):
        while True:
            with scope():
                try:
                    item = await anext(stream)
                except StopAsyncIteration:
                    return
            yield item


def closing_if_possible(stream: AsyncIterator[Any]) -> AbstractAsyncContextManager[object]:
    return aclosing(stream) if isinstance(stream, AsyncGenerator) else nullcontext()
