"""Finds a Swarm agent's handoffs, and writes the reply that makes one."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from openai.types.chat import ChatCompletion, ChatCompletionChunk
from swarm.types import Agent, Result

from cadmas._openai import written_message
from cadmas._specialists import is_transfer

# The agents that each function has been seen to return.
returned: WeakKeyDictionary[Callable[..., Any], set[str]] = WeakKeyDictionary()


def targets(function: Callable[..., Any]) -> tuple[set[str], bool]:
    """Return whom a function hands off to, and whether it is there for nothing else.

    Swarm declares neither, so both come from what it has returned and what it refers to.
    """
    names: set[str] = set()
    with suppress(TypeError):  # not every callable has weak references
        names.update(returned.get(function, ()))
    plain = inspect.unwrap(function)
    if not inspect.isfunction(plain):
        return names, False
    used = [plain.__globals__.get(name) for name in plain.__code__.co_names]
    for cell in plain.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            used.append(cell.cell_contents)
    # A function that does more may only be running the agent, as a tool.
    transfers = is_transfer(function.__name__) or all(
        isinstance(value, Agent) or value is Result for value in used
    )
    if transfers:
        names.update(value.name for value in used if isinstance(value, Agent))
    return names, transfers and bool(names)


def takes_arguments(function: Callable[..., Any]) -> bool:
    """Say whether the model is asked for any of a function's arguments."""
    plain = inspect.unwrap(function)
    if not inspect.isfunction(plain):
        return True
    code = plain.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return any(name != "context_variables" for name in names)


def calling(
    tool: str, model: str, *, stream: bool
) -> ChatCompletion | Iterator[ChatCompletionChunk]:
    """Return a completion that calls a function with no arguments."""
    # Swarm cannot merge a provider's own fields from a stream.
    message = written_message(tool, "" if stream else model)
    choice = {"index": 0, "finish_reason": "tool_calls"}
    body = {"id": "cadmas", "created": int(time.time()), "model": "cadmas"}
    if stream:
        message["tool_calls"][0]["index"] = 0
        chunk = {
            **body,
            "object": "chat.completion.chunk",
            "choices": [{**choice, "delta": message}],
        }
        return iter([ChatCompletionChunk.model_validate(chunk)])
    whole = {**body, "object": "chat.completion", "choices": [{**choice, "message": message}]}
    return ChatCompletion.model_validate(whole)
