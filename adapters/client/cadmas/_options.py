"""The keyword arguments of the adapters, and their checks."""

import inspect
import math
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, get_args
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from cadmas._async import AsyncClient
from cadmas._client import Client, shared_client
from cadmas._errors import never_raises
from cadmas._model_usage import Prices
from cadmas._requests import Context, Task
from cadmas.answers import Decision

_MAX_ATTEMPTS = 10
_MAX_ENTRIES = 1000


@dataclass(frozen=True)
class Work:
    """What a judge is shown. Each message of the transcript has a role, a content and a name."""

    agent: str
    task: str
    answer: str
    decision: Decision
    transcript: Sequence[Mapping[str, str]] = ()


Ability = Literal["tools", "images", "structured_output"]
Score = bool | float | None
Judge = Callable[[Work], Score | Awaitable[Score]]


class CommonOptions(TypedDict, total=False):
    """What pools and `watch` both take. A function is called with each task's text."""

    skill: str | Callable[[str], str | None]
    """The task's skill. Without it the sidecar tags the task."""
    context: Context | Callable[[str], Context | None]
    """Its context, likewise."""
    metadata: Mapping[str, Any] | Callable[[str], Mapping[str, Any] | None]
    """Passed to the sidecar's taggers and judges."""
    prices: Prices
    """By agent or model, the prices of a million prompt and of a million completion tokens."""
    is_result: Callable[[str], bool | None]
    """Says whether a reply ends a pool's job. None leaves that to the built-in rules."""
    client: Client | AsyncClient
    """Without it, a shared client for CADMAS_URL and the default namespace."""


class Options(CommonOptions, total=False):
    """The keyword arguments that every pool takes."""

    judge: Judge | str
    """Scores each result: a callable, or the name of one of the sidecar's judges."""
    explore: bool | Callable[[str], bool | None]
    """False keeps the sidecar from trying an agent in order to learn about it."""
    success_value: float | Callable[[str], float | None]
    """What a success is worth, in the unit of the costs."""
    revision: str | Mapping[str, str]
    """The revision of all the members, or of each by name."""


class RetryOptions(Options, total=False):
    """The keyword arguments of a pool that can hold an answer back until it is judged."""

    attempts: int
    """How many members may try a task, one after another, until the judge passes an answer."""
    repeat_actions: bool
    """True allows another attempt after one that has called a tool."""


class ModelOptions(RetryOptions, total=False):
    """The keyword arguments that every pool of models takes."""

    lacks: Mapping[str, Collection[Ability]]
    """What each model cannot do, beyond what its framework knows."""


class WatchOptions(CommonOptions, total=False):
    """The keyword arguments of `watch`."""

    session: str | Callable[[], str | None]
    """Names the conversation, so that other processes can continue it and report on it."""
    triage: Literal["report", "correct", "skip"]
    """What the sidecar does when it is sure whose job a request is. By default it only reports."""
    skippable: Collection[str]
    """The triage agents whose call may be skipped although they have other tools or guardrails."""


def _is_amount(value: object) -> bool:
    return type(value) is not bool and isinstance(value, int | float) and 0 <= value < math.inf


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def _is_names(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset) and all(map(_is_name, value))


def _is_function(value: object) -> bool:
    return callable(value) and not inspect.iscoroutinefunction(value)


def _maps_to(value: object, fits: Callable[[Any], bool]) -> bool:
    return isinstance(value, Mapping) and all(_is_name(k) and fits(v) for k, v in value.items())


def _is_json(value: object) -> bool:
    try:
        to_json(value)
    except ValueError:
        return False
    return True


def _is_price(value: object) -> bool:
    return isinstance(value, Sequence) and len(value) == 2 and all(map(_is_amount, value))


_VALUES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "skill": ("a name", _is_name),
    "context": (
        "a dict of strings, numbers and booleans",
        lambda v: _maps_to(v, lambda label: isinstance(label, str | int | float)),
    ),
    "metadata": ("a dict that JSON can hold", lambda v: _maps_to(v, _is_json)),
    "explore": ("True or False", lambda v: isinstance(v, bool)),
    "success_value": ("a number that is not negative", _is_amount),
    "session": ("a name", _is_name),
    "triage": ('"report", "correct" or "skip"', lambda v: v in ("report", "correct", "skip")),
    "skippable": ("a list of names", _is_names),
    "attempts": (
        f"a whole number from 1 to {_MAX_ATTEMPTS}",
        lambda v: type(v) is int and 1 <= v <= _MAX_ATTEMPTS,
    ),
    "lacks": (
        f"a dict that gives each model a list out of {get_args(Ability)}",
        lambda v: _maps_to(v, lambda lacks: _is_names(lacks) and {*lacks} <= {*get_args(Ability)}),
    ),
    "repeat_actions": ("True or False", lambda v: isinstance(v, bool)),
    "prices": ("a dict of (prompt, completion) prices", lambda v: _maps_to(v, _is_price)),
    "is_result": ("a function that is not async", _is_function),
    "judge": ("a function or the name of a judge", lambda v: callable(v) or _is_name(v)),
    "revision": ("a string, or a dict of them", lambda v: _is_name(v) or _maps_to(v, _is_name)),
    "client": ("a Client or an AsyncClient", lambda v: isinstance(v, Client | AsyncClient)),
}
_PER_REQUEST = {"skill", "context", "metadata", "explore", "success_value", "session"}


@dataclass
class Seen:
    """What watching has shown this process."""

    # The agents at which conversations have begun.
    entries: set[str] = field(default_factory=set)
    # The models whose handoffs Cadmas no longer writes, with "skip" or "correct".
    refused: set[tuple[str, str]] = field(default_factory=set)

    def note_entry(self, agent: str) -> None:
        if len(self.entries) < _MAX_ENTRIES:
            self.entries.add(agent)


# By client, since servers build and watch the same team anew for each request.
_seen: WeakKeyDictionary[Client, Seen] = WeakKeyDictionary()


class Settings:
    """Options that have been checked. One that is None counts as left out."""

    def __init__(self, options: Mapping[str, Any], kind: type) -> None:
        known = kind.__annotations__
        if kind is Options and options.get("attempts") is not None:
            raise TypeError(
                "attempts cannot be used here, because the team sees each answer before it is"
                " judged; docs/guides/escalate.md lists the pools that can retry"
            )
        if unknown := options.keys() - known.keys():
            raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(known)}")
        self._options = {name: value for name, value in options.items() if value is not None}
        for name, value in self._options.items():
            _check(name, value)
        self.judge: Judge | str | None = self._options.get("judge")
        self.prices: Prices | None = self._options.get("prices")
        self.attempts: int = self._options.get("attempts", 1)
        self.repeat_actions: bool = self._options.get("repeat_actions", False)
        if self.attempts > 1 and not self.judge:
            raise ValueError("attempts needs a judge, to say when an answer has failed")
        self.triage: str = self._options.get("triage", "report")
        self.skippable = frozenset(self._options.get("skippable", ()))
        if self.skippable and self.triage != "skip":
            raise ValueError('skippable has no effect without triage="skip"')
        client = self._options.get("client")
        self._client: Client | None = client.sync if isinstance(client, AsyncClient) else client

    @property
    def client(self) -> Client:
        return self._client or shared_client()

    @property
    def seen(self) -> Seen:
        return _seen.setdefault(self.client, Seen())

    def get(self, name: str, *arguments: str) -> Any:
        """Return an option's value for one request, or None if its function fails."""
        option = self._options.get(name)
        if not callable(option):
            return option
        with never_raises(f"the function given as {name} failed, so it is left out"):
            value = option(*arguments)
            expected, fits = _VALUES[name]
            if name in _PER_REQUEST and value is not None and not fits(value):
                raise TypeError(f"it must return {expected}, not {type(value).__name__}")
            return value
        return None

    def task(self, text: str) -> Task:
        """Return the task to send for a text."""
        task: Task = {"text": text}
        for name in ("skill", "context", "metadata"):
            if (value := self.get(name, text)) is not None:
                task[name] = value
        return task


def _check(name: str, value: object) -> None:
    expected, fits = _VALUES[name]
    if name in _PER_REQUEST:
        expected += ", or a function that returns that"
    if name in _PER_REQUEST and callable(value):
        arguments = () if name == "session" else ("text",)
        if not (_is_function(value) and _accepts(value, *arguments)):
            takes = "the task's text" if arguments else "no argument"
            raise TypeError(f"the function given as {name} must take {takes}, and not be async")
    elif not fits(value):
        raise TypeError(f"{name} must be {expected}, not {value!r}")
    elif callable(value) and not _accepts(value, "one"):
        raise TypeError(f"the function given as {name} must take one argument")


def _accepts(function: Callable[..., object], *arguments: str) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # some built-in functions have no signature
        pass
    return True
