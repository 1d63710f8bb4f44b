"""What a process remembers of a conversation between its runs, and how a run finds that again.

A run takes its conversation out of the table and puts it back when it ends. So runs that
overlap never share one, even if they share a session.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar
from weakref import WeakSet

from opentelemetry import trace

from cadmas._pool_job import History
from cadmas._pool_jobs import Jobs
from cadmas._process import in_each_process

T = TypeVar("T")

_MAX_KEYS = 2000
_MAX_PER_KEY = 128
# How many of a history's last messages tell apart chats whose last exchange is the same.
_MARKED = 16


class Conversation:
    """One session, as far as this process has seen it."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.jobs = Jobs(session)
        # The id of the latest step, and the first run's span.
        self.last_step: str | None = None
        self.span: trace.SpanContext | None = None
        self.running = self.named = False

    def begin(self, *, named: bool) -> None:
        """Start a run. Several can be under way in a session that the program has named."""
        self.running, self.named = True, named
        if not named:
            return
        with waiting.lock:
            together = _under_way.setdefault(self.session, WeakSet())
            for other in together:
                # The sidecar's latest job in the session may now be the other run's.
                self.jobs.named = other.jobs.named = False
                self.last_step = other.last_step
            together.add(self)

    def follow(self, step: str) -> str | None:
        """Make a step the session's latest, and return the one that was.

        Runs that overlap are so read one after another, and not as one tangled path.
        """
        with waiting.lock:
            earlier = self.last_step
            for each in (self, *_under_way.get(self.session, ())):
                each.last_step = step
        return earlier

    def end(self) -> None:
        self.running = False
        self.jobs.begin(None, (), named=False)
        if not self.named:
            return
        with waiting.lock:
            waiting.put(Key(self.session), self)
            _under_way[self.session].discard(self)
            if not _under_way[self.session]:
                del _under_way[self.session]


@dataclass(frozen=True)
class Key:
    """What a later run will know a conversation by. Among equal names, `marks` decide."""

    name: Hashable
    marks: frozenset[int] = frozenset()


def key_of(history: History) -> Key | None:
    """Return the key of a history as it was before the user's latest words."""
    end = len(history)
    while end and history[end - 1]["role"] == "user":
        end -= 1
    if not end:
        return None
    asked = next((m["content"] for m in reversed(history[:end]) if m["role"] == "user"), "")
    recent = history[max(0, end - _MARKED) : end]
    marks = frozenset(hash(m.get("call") or (m["name"], m["content"])) for m in recent)
    return Key(hash((asked, history[end - 1]["content"])), marks)


class Table(Generic[T]):
    """Keeps the latest values under their keys, for one taker each."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[Hashable, list[tuple[Key, T]]] = OrderedDict()
        in_each_process(self, Table._reset)

    def _reset(self) -> None:
        self.lock = threading.RLock()

    def take(self, key: Key | None) -> T | None:
        with self.lock:
            if not key or not (entries := self._waiting.get(key.name)):
                return None
            best = max(reversed(entries), key=lambda entry: len(entry[0].marks & key.marks))
            entries.remove(best)
            if not entries:
                del self._waiting[key.name]
            return best[1]

    def put(self, key: Key, value: T) -> None:
        with self.lock:
            entries = self._waiting.pop(key.name, [])[1 - _MAX_PER_KEY :] if key.marks else []
            self._waiting[key.name] = [*entries, (key, value)]
            self._waiting.move_to_end(key.name)
            if len(self._waiting) > _MAX_KEYS:
                self._waiting.popitem(last=False)


waiting: Table[Conversation] = Table()
_under_way: dict[str, WeakSet[Conversation]] = {}
