"""Ids for decisions that the caller names itself."""

import secrets
import threading
import time
from uuid import UUID

from cadmas._process import reset_after_fork

_FRACTION_BITS = 12


class _Clock:
    """Counts 4096ths of a millisecond, and never gives the same count twice."""

    def __init__(self) -> None:
        self._last = 0
        self._reset()
        reset_after_fork(self, _Clock._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()

    def tick(self) -> int:
        now = (time.time_ns() << _FRACTION_BITS) // 1_000_000
        with self._lock:
            self._last = max(now, self._last + 1)
            return self._last


_clock = _Clock()


def uuid7() -> str:
    """Return a UUIDv7 that sorts after all that this process has made (RFC 9562, method 3)."""
    milliseconds, fraction = divmod(_clock.tick(), 1 << _FRACTION_BITS)
    bits = milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62)
    return str(UUID(int=bits))
