"""What must happen when the process forks, exits or is terminated."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

# How long a terminated process goes on delivering.
_TERMINATION_TIMEOUT = 5.0

_resets: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()
_finishers: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()
_last_words: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()


def in_each_process(owner: T, reset: Callable[[T], None]) -> None:
    """Call `reset(owner)` now, and in each forked child: it has its parent's locks and no threads."""
    reset(owner)
    _resets[owner] = reset


def finish_at_exit(owner: T, finish: Callable[[T], None], give_up: Callable[[T], None]) -> None:
    """Call `finish(owner)` as the process ends, and `give_up` if SIGTERM leaves no time for it.

    For a worker and for SIGTERM, `guard_exit` must have run.
    """
    _finishers[owner], _last_words[owner] = finish, give_up


def _call_all(calls: WeakKeyDictionary[Any, Callable[[Any], None]]) -> None:
    for reference in calls.keyrefs():  # a copy, since other threads may add to it
        if (owner := reference()) is not None:
            calls[owner](owner)


class _Guard:
    """Runs the finishers where atexit does not: in a multiprocessing worker, and at SIGTERM."""

    def __init__(self) -> None:
        self._finalizer_set = False
        self._wakeup: tuple[int, int] | None = None

    def guard(self) -> None:
        if not self._finalizer_set and multiprocessing.parent_process():
            self._finalizer_set = True
            multiprocessing.util.Finalize(None, _call_all, [_finishers], exitpriority=0)
        # A handler of the program's own stays, and the process still dies by the signal.
        if (
            not self._wakeup
            and os.name == "posix"
            and threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        ):
            self._catch_sigterm()

    def _catch_sigterm(self) -> None:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        self._wakeup = reader, writer
        if (taken := signal.set_wakeup_fd(writer)) != -1:  # the program handles signals itself
            signal.set_wakeup_fd(taken)
            return
        threading.Thread(target=_enforce_sigterm, args=[reader], daemon=True).start()
        signal.signal(signal.SIGTERM, _on_sigterm)

    def reset(self) -> None:
        if signal.getsignal(signal.SIGTERM) is _on_sigterm:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if self._wakeup:
            if (taken := signal.set_wakeup_fd(-1)) != self._wakeup[1]:
                signal.set_wakeup_fd(taken)
            for descriptor in self._wakeup:
                os.close(descriptor)
        self._finalizer_set, self._wakeup = False, None


def _finish_in_time() -> None:
    with suppress(RuntimeError):  # no thread can start once the interpreter is shutting down
        finishing = threading.Thread(target=_call_all, args=[_finishers], daemon=True)
        finishing.start()
        finishing.join(_TERMINATION_TIMEOUT)
    _call_all(_last_words)


def _on_sigterm(_: int, interrupted: FrameType | None) -> None:
    if signal.getsignal(signal.SIGTERM) is not _on_sigterm:
        return  # The program has set a handler since, which calls the one that it found.
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(interrupted))
    if interrupted and "cadmas._outbox" in modules:
        return  # This thread may hold the lock that delivery needs, so _enforce_sigterm takes over.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _finish_in_time()
    signal.raise_signal(signal.SIGTERM)


def _enforce_sigterm(wakeup: int) -> None:
    """End a process whose main thread cannot handle the signal, as when it is in C code."""
    while signals := os.read(wakeup, 64):
        if signal.SIGTERM in signals:
            time.sleep(0.5)
            if signal.getsignal(signal.SIGTERM) is _on_sigterm:
                _finish_in_time()
                os._exit(128 + signal.SIGTERM)


_guard = _Guard()
guard_exit = _guard.guard

_resets[_guard] = _Guard.reset
atexit.register(_call_all, _finishers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _call_all(_resets))
