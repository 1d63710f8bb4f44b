"""What a model is asked and what it answers, in no framework's terms."""

import enum
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from cadmas._model_usage import Usage, estimate_usage
from cadmas._pool_job import History

Placeholder = Literal["thought_signature", "reasoning_content"]
"""A field that some providers want beside a tool call, even one that they did not write."""

Translate = Callable[[Sequence[Any], Placeholder | None], list[Any]]
"""Returns a framework's messages without reasoning, signatures and a provider's ids."""


class Translation(enum.IntEnum):
    """How much of a history is translated. Providers need the current turn's private state only."""

    NONE = 0
    EARLIER_TURNS = 1
    ALL = 2


@dataclass(frozen=True)
class Prompt:
    history: History
    needs: Collection[str] = ()
    """The abilities that it takes, and whatever else a model might refuse it for."""
    session: str | None = None
    """The framework's name for the conversation."""
    among: Sequence[str] = ()
    """The models that it may go to, with the program's own choice first. By default, all."""
    messages: Sequence[Any] = ()
    """The history in the framework's own form."""
    translate: Translate | None = None
    instructions: str | None = None
    lacks_usage: bool = False
    """Whether it is for a stream whose usage the program has not asked for, and the adapter can."""

    @functools.cached_property
    def tokens(self) -> int:
        """An estimate of its length."""
        forms = self.history, self.messages
        return max(estimate_usage([self.instructions, form], "").input for form in forms)

    def translated(self, extent: Translation, placeholder: Placeholder | None) -> Sequence[Any]:
        messages, end = self.messages, len(self.messages)
        if not (extent and self.translate):
            return messages
        if extent is Translation.EARLIER_TURNS:
            end = max((i for i, message in enumerate(messages) if _is_users(message)), default=0)
        return [*self.translate(messages[:end], placeholder), *messages[end:]]


@dataclass
class Attempt:
    """One request to one model, for the adapter to make."""

    model: str
    messages: Sequence[Any]
    translation: Translation
    placeholder: Placeholder | None
    asks_usage: bool
    held: bool
    """Whether its reply may yet be discarded, so that the program must not see it stream."""
    usage: Usage | None = None
    """Where the adapter leaves the usage that it asked for, and kept from the program."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str = ""


@dataclass(frozen=True)
class Completion:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    usage: Usage | None = None
    acted: bool = False
    """Whether its provider ran a tool, or stored the reply."""
    cached: bool = False
    cost: float | None = None
    """What the framework says that it cost, in dollars."""


def _is_users(message: Any) -> bool:
    if isinstance(message, Mapping):
        return message.get("role") == "user"
    return (getattr(message, "role", None) or getattr(message, "type", None)) in ("user", "human")
