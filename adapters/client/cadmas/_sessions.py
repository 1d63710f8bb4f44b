"""Finds the conversation that a framework's run continues.

A run takes its conversation out of the table and puts it back when it ends. So runs that
overlap, in parallel or nested, never share one, even if they share a session.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from uuid import uuid4
from weakref import WeakSet

from cadmas._conversation import Ask, Conversation, active
from cadmas._floor import judging
from cadmas._options import Settings
from cadmas._process import reset_after_fork
from cadmas._run import current_run

History = Sequence[dict[str, str]]

_MAX_KEYS = 2000
_MAX_PER_KEY = 128
# How many of a history's last messages tell apart chats whose last exchange is the same.
_MARKED = 16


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


class _Table:
    def __init__(self) -> None:
        self._waiting: OrderedDict[Hashable, list[tuple[Key, Conversation]]] = OrderedDict()
        self._reset()
        reset_after_fork(self, _Table._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._running: dict[str, WeakSet[Conversation]] = {}

    def take(self, key: Key | None) -> Conversation | None:
        with self._lock:
            if not key or not (entries := self._waiting.get(key.name)):
                return None
            best = max(reversed(entries), key=lambda entry: len(entry[0].marks & key.marks))
            entries.remove(best)
            if not entries:
                del self._waiting[key.name]
            return None if best[1].running else best[1]

    def put(self, key: Key, conversation: Conversation) -> None:
        with self._lock:
            entries = self._waiting.pop(key.name, [])[1 - _MAX_PER_KEY :] if key.marks else []
            self._waiting[key.name] = [*entries, (key, conversation)]
            self._waiting.move_to_end(key.name)
            if len(self._waiting) > _MAX_KEYS:
                self._waiting.popitem(last=False)

    def enter(self, conversation: Conversation) -> None:
        """Note a run. If its session has another, the sidecar's latest job may be that one's."""
        with self._lock:
            together = self._running.setdefault(conversation.session, WeakSet())
            together.add(conversation)
            if len(together) > 1:
                for each in together:
                    each.shared = False

    def leave(self, conversation: Conversation) -> None:
        with self._lock:
            together = self._running.get(conversation.session, WeakSet())
            together.discard(conversation)
            if not together:
                self._running.pop(conversation.session, None)


_table = _Table()


def start(
    watch: Settings | None,
    *,
    session: str | None = None,
    key: Key | None = None,
    own: Conversation | None = None,
    history: History = (),
) -> Conversation:
    """Start a run, and return its conversation.

    A Run's session comes first, then the one given to `watch`, then the framework's `session`.
    Without any, the run continues `own`, which the caller keeps, or what was kept under `key`.
    """
    run = None if judging.get() else current_run.get()
    watch = None if judging.get() else watch
    outer = active.get()
    outer = outer if outer and outer.running else None
    named = run.session if run and run._named else (watch and watch.get("session")) or session
    if outer or judging.get():
        named, key = None, None
    if own and own.running:
        own = None
    if named:
        found = _table.take(Key(named))
        conversation = found or (own if own and own.session == named else Conversation(named))
    else:
        fresh = outer.session if outer else run.session if run else uuid4().hex
        conversation = own or _table.take(key) or Conversation(fresh)

    def on_end() -> None:
        _table.leave(conversation)
        conversation.run, conversation.history = None, ()
        if named:
            _table.put(Key(named), conversation)

    conversation.run, conversation.watch, conversation.history = run, watch, history
    conversation.running, conversation.shared, conversation.on_end = True, bool(named), on_end
    conversation.floor.fixed_order = False
    _table.enter(conversation)
    conversation.trace.start(open_span=watch is not None)
    return conversation


def start_from(
    history: History, watch: Settings | None, *, session: str | None = None, key: Key | None = None
) -> Conversation:
    """Start a run of a framework that is given the whole history each time."""
    conversation = start(watch, session=session, key=key or key_of(history), history=history)
    asked = (m["content"] for m in reversed(history) if m["role"] == "user" and m["content"])
    request = next(asked, history[-1]["content"] if history else "")
    if history and history[-1]["role"] == "user":
        conversation.user_said(history[-1]["content"])
    conversation.request = request or conversation.request
    return conversation


def route_alone(ask: Ask) -> str | None:
    """Choose for a program that calls a pool's function itself. Only a Run can score the work."""
    conversation = start(None)
    if chosen := conversation.route(ask) or ask.proposed:
        conversation.begin(chosen).start()
    conversation.end(interrupted=True)
    return chosen


def keep(conversation: Conversation, key: Key | None) -> None:
    """Keep a conversation for the run that will come with this key and no session."""
    if key and not conversation.shared:
        _table.put(key, conversation)
