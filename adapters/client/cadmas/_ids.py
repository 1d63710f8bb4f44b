"""Ids for the decisions and outcomes that the caller names itself."""

import random
import threading
import time
from uuid import UUID

from cadmas._process import in_each_process

_FRACTION_BITS = 12


class _Generator:
    def __init__(self) -> None:
        self._last = 0  # in 4096ths of a millisecond
        in_each_process(self, _Generator._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        # Seeded by the system. Asking it for each id would hand the GIL to another thread.
        self._random = random.Random()

    def uuid7(self) -> str:
        """Return a UUIDv7 that sorts after all that this process has made (RFC 9562, method 3)."""
        now = (time.time_ns() << _FRACTION_BITS) // 1_000_000
        with self._lock:
            self._last = max(now, self._last + 1)
            milliseconds, fraction = divmod(self._last, 1 << _FRACTION_BITS)
        tail = self._random.getrandbits(62)
        return str(UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | tail))


uuid7 = _Generator().uuid7
