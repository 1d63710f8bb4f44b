"""Writes that are delivered in the background, however long the sidecar is away."""

import threading
import time
from collections import Counter, deque
from collections.abc import Collection

from cadmas._delivery import Delivery, Write
from cadmas._errors import UnavailableError, log
from cadmas._link import Link
from cadmas._process import finish_at_exit, guard_exit, in_each_process

_MAX_BYTES = 32 << 20
_RETRY_PAUSE = 0.25
_LONGEST_PAUSE = 10.0
_IDLE_TIMEOUT = 60.0
# How long writes gather before they are sent. A thread that woke for each would keep
# taking the GIL from the run that is being watched.
_LINGER = 0.05


class Outbox:
    """A bounded queue, and a thread that sends it in order.

    A write that fails is deferred, with the later ones that depend on it. The rest go on.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self.delivery = Delivery(link)
        in_each_process(self, Outbox._reset)
        finish_at_exit(self, Outbox.finish, Outbox.log_loss)
        guard_exit()

    def _reset(self) -> None:
        """Start empty. After a fork, what was queued is the parent's to deliver."""
        self._changed = threading.Condition()
        self._queue: deque[Write] = deque()
        self._deferred: list[Write] = []
        self._deferred_keys: set[str] = set()
        self._requeue_at = 0.0
        self._unsent_keys: Counter[str] = Counter()
        self._unsent = 0
        self._bytes = 0
        self._dropped = 0
        self._reported_lost = 0
        self._sender: threading.Thread | None = None
        # When the sender starts on the queue, unless somebody waits for it.
        self._send_at = 0.0

    def put(self, write: Write) -> None:
        """Queue a write without waiting. A full queue drops it, with one warning."""
        guard_exit()
        with self._changed:
            if self._bytes + write.size > _MAX_BYTES:
                if not self._dropped:
                    log.warning("Cadmas holds %d MiB of reports; dropping more.", _MAX_BYTES >> 20)
                self._dropped += 1
                return
            self._queue.append(write)
            if not self._unsent:
                self._send_at = time.monotonic() + _LINGER
            self._unsent_keys.update(write.keys)
            self._unsent += 1
            self._bytes += write.size
            if len(self._queue) == 1:  # otherwise the thread is busy, or waits out an outage
                self._changed.notify_all()
            if not (self._sender and self._sender.is_alive()):
                self._sender = threading.Thread(target=self._run, name="cadmas", daemon=True)
                self._sender.start()

    def flush(self, timeout: float) -> bool:
        """Wait for the queue to empty, and say whether it did."""
        with self._changed:
            self._send_now()
            return self._changed.wait_for(lambda: not self._unsent, timeout)

    def wait_for(self, keys: Collection[str]) -> None:
        """Let the writes with these keys go first, unless they are failing."""

        def settled() -> bool:
            unsent = any(key in self._unsent_keys for key in keys)
            return not unsent or self._link.down or self._is_deferred(keys)

        with self._changed:
            if not settled():
                self._send_now()
                self._changed.wait_for(settled, self._link.timeout)

    def finish(self) -> None:
        """Go on for as long as deliveries do, then say what is lost."""
        if self._unsent in (0, self._reported_lost):
            return
        reachable = not self._link.closed.is_set() and self._link.answers()
        timeout = self._link.timeout + 2 * _RETRY_PAUSE
        with self._changed:
            self._send_now()
            for write in (*self._deferred, *self._queue):
                write.retry_at = write.pause = 0
            while reachable and self._unsent and self._wait_for_progress(timeout):
                pass
            self.log_loss()

    def log_loss(self) -> None:
        """Say how many writes were dropped or are still unsent, unless that has been said."""
        lost = self._dropped + self._unsent - self._reported_lost
        self._dropped, self._reported_lost = 0, self._unsent
        if lost > 0:
            log.warning("Cadmas could not deliver %d reports.", lost)

    def close(self) -> None:
        """Deliver what can be delivered, close the link and let the thread end."""
        self.finish()
        self._link.close()
        with self._changed:
            self._changed.notify_all()

    def _send_now(self) -> None:
        self._send_at = 0.0
        self._changed.notify_all()

    def _wait_for_progress(self, timeout: float) -> bool:
        before = self._unsent
        return self._changed.wait_for(lambda: self._unsent < before, timeout)

    def _is_deferred(self, keys: Collection[str]) -> bool:
        return any(self.delivery.current_id(key) in self._deferred_keys for key in keys)

    def _run(self) -> None:
        while write := self._next():
            try:
                self.delivery.send(write)
            except UnavailableError:
                write.pause = min(2 * write.pause or _RETRY_PAUSE, _LONGEST_PAUSE)
                write.retry_at = time.monotonic() + write.pause
                with self._changed:
                    self._defer(write)
            else:
                with self._changed:
                    self._remove(write)

    def _next(self) -> Write | None:
        """Wait for a write that may be sent. None tells the thread to end."""
        with self._changed:
            while not self._link.closed.is_set():
                if not self._unsent:
                    if not self._changed.wait(_IDLE_TIMEOUT) and not self._unsent:
                        break
                elif (early := self._send_at - time.monotonic()) > 0:
                    self._changed.wait(early)
                elif self._link.down:
                    self._changed.wait(_RETRY_PAUSE)
                    self._requeue()
                elif not self._queue:
                    self._changed.wait(_RETRY_PAUSE)
                    if time.monotonic() >= self._requeue_at:
                        self._requeue()
                else:
                    write = self._queue.popleft()
                    if write.retry_at <= time.monotonic() and not self._is_deferred(write.after):
                        return write
                    self._defer(write)
            self._sender = None
            return None

    def _requeue(self) -> None:
        """Put the deferred writes first in the queue again."""
        self._queue.extendleft(reversed(self._deferred))
        self._deferred.clear()
        self._deferred_keys.clear()
        self._requeue_at = time.monotonic() + _RETRY_PAUSE

    def _defer(self, write: Write) -> None:
        self._deferred.append(write)
        self._deferred_keys.update(map(self.delivery.current_id, write.keys))
        self._changed.notify_all()

    def _remove(self, write: Write) -> None:
        for key in write.keys:
            self._unsent_keys[key] -= 1
            if not self._unsent_keys[key]:
                del self._unsent_keys[key]
        self._unsent -= 1
        self._bytes -= write.size
        self._reported_lost = 0
        if not self._unsent:
            self.log_loss()
        self._changed.notify_all()
