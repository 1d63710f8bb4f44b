"""Writes that are delivered in the background, however long the sidecar is away."""

import atexit
import logging
import threading
from collections import deque
from dataclasses import dataclass

from cadmas._errors import RefusedError, UnavailableError
from cadmas._link import Link
from cadmas._transport import Request

log = logging.getLogger("cadmas")

_MAX_BYTES = 32 << 20
_RETRY_PAUSE = 0.25


@dataclass(frozen=True)
class _Letter:
    request: Request
    # What to send if the sidecar no longer has the decision that the request names.
    standalone: Request | None
    size: int


class Outbox:
    """A bounded queue, and a thread that runs while there is something in it."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._letters: deque[_Letter] = deque()
        self._bytes = 0
        self._overflowed = False
        self._changed = threading.Condition()
        self._courier: threading.Thread | None = None

    def put(self, request: Request, standalone: Request | None = None) -> None:
        """Queue a request without waiting. A full queue drops it, with one warning."""
        size = sum(len(r.payload() or b"") for r in (request, standalone) if r)
        with self._changed:
            if self._bytes + size > _MAX_BYTES:
                if not self._overflowed:
                    log.warning("Cadmas holds %d MiB of outcomes; dropping more.", _MAX_BYTES >> 20)
                self._overflowed = True
                return
            self._letters.append(_Letter(request, standalone, size))
            self._bytes += size
            if not (self._courier and self._courier.is_alive()):  # a fork leaves a dead one
                self._courier = threading.Thread(target=self._work, name="cadmas", daemon=True)
                self._courier.start()
                atexit.register(self.finish)

    def flush(self, timeout: float) -> bool:
        """Wait for the queue to empty, and say whether it did."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._letters, timeout)

    def finish(self) -> None:
        """Go on for as long as deliveries do, then say what is lost."""
        atexit.unregister(self.finish)
        hopeful = bool(self._letters) and self._link.answers()
        patience = self._link.timeout + _RETRY_PAUSE
        with self._changed:
            while hopeful and self._letters and self._changed.wait(patience):
                pass
            if self._letters:
                log.warning("Cadmas could not deliver %d reports.", len(self._letters))

    def _work(self) -> None:
        while not self._link.closed.is_set():
            with self._changed:
                if not self._letters:
                    self._courier, self._overflowed = None, False
                    atexit.unregister(self.finish)
                    return
                letter = self._letters[0]
            try:
                self._deliver(letter)
            except UnavailableError:
                self._link.closed.wait(_RETRY_PAUSE)
                continue
            except RefusedError as error:
                log.warning("Cadmas refused a report to %s: %s", letter.request.path, error)
            with self._changed:
                self._bytes -= self._letters.popleft().size
                self._changed.notify_all()

    def _deliver(self, letter: _Letter) -> None:
        try:
            self._link.send(letter.request)
        except RefusedError as error:
            if error.code != "decision_not_found":
                raise
            if letter.standalone:
                self._link.send(letter.standalone)
