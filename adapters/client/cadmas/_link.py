"""The connection to a sidecar that may be down."""

import json
import threading
from http import HTTPStatus

from cadmas._errors import RefusedError, TooLargeError, UnavailableError, log
from cadmas._process import in_each_process
from cadmas._transport import Reply, Request, Transport

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Link:
    """Sends requests until one gets no answer, and then fails them at once.

    A background probe, never a caller, waits to find out that the sidecar is back.
    """

    def __init__(self, transport: Transport, address: str, timeout: float) -> None:
        self._transport = transport
        self._address = address
        self.timeout = timeout
        self.closed = threading.Event()
        in_each_process(self, Link._reset)

    def _reset(self) -> None:
        """Forget any outage, and replace the locks, which another thread may have held."""
        was_closed, self.closed = self.closed.is_set(), threading.Event()
        if was_closed:
            self.closed.set()
        self._lock = threading.Lock()
        self._probe: threading.Thread | None = None
        self._outage_over = threading.Event()
        self._pause = _FIRST_PAUSE
        self._cause = ""
        self._warned = False

    @property
    def down(self) -> bool:
        """Whether requests fail at once, without being tried."""
        return bool(self._probe and self._probe.is_alive() and not self._outage_over.is_set())

    def send(self, request: Request) -> bytes:
        """Return the body of a successful reply, or raise a CadmasError."""
        if self.closed.is_set():
            raise UnavailableError("the client is closed")
        if self.down:
            raise UnavailableError(self._cause)
        try:
            reply = self._attempt(request)
        except OSError as error:
            self._went_down(error)
            raise UnavailableError(self._cause) from error
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._problem(reply)
        return reply.body

    def answers(self) -> bool:
        """Ask now whether the sidecar is there, and end the outage if it is."""
        try:
            self._attempt(Request("GET", "/healthz"))
        except OSError:
            return False
        self._outage_over.set()
        return True

    def warn_once(self, trouble: str) -> None:
        """Log why the framework is choosing, unless that has been said since all was well."""
        with self._lock:
            if not self._warned:
                log.warning(
                    "Cadmas: %s. The framework chooses agents for now, and outcomes are kept.",
                    trouble,
                )
            self._warned = True

    def all_well(self) -> None:
        """Note that a handoff was answered, which ends an outage."""
        with self._lock:
            if self._warned:
                log.info("Cadmas: the sidecar at %s is back.", self._address)
            self._warned, self._pause = False, _FIRST_PAUSE

    def close(self) -> None:
        self.closed.set()
        self._outage_over.set()
        self._transport.close()

    def _attempt(self, request: Request) -> Reply:
        timeout = request.timeout or self.timeout
        try:
            return self._transport.send(request, timeout)
        except ConnectionError:
            # A kept-alive connection may have died. Writes carry ids, so a repeat counts once.
            return self._transport.send(request, timeout)

    def _problem(self, reply: Reply) -> Exception:
        try:
            problem = json.loads(reply.body)
            code, detail = problem["code"], problem["detail"]
        except (ValueError, KeyError, TypeError):
            if reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                return TooLargeError(f"a proxy at {self._address} takes no body so large (413)")
            return UnavailableError(f"{self._address} answered {reply.status}, not as a sidecar")
        if reply.status > HTTPStatus.INTERNAL_SERVER_ERROR or reply.status in _TRY_LATER:
            return UnavailableError(f"{detail} ({reply.status} {code})")
        return RefusedError(reply.status, code, detail)

    def _went_down(self, cause: OSError) -> None:
        with self._lock:
            self._cause = f"the sidecar at {self._address} is down ({cause})"
            if not self.down:
                self._outage_over = over = threading.Event()
                self._probe = threading.Thread(target=self._wait, args=[over], daemon=True)
                self._probe.start()

    def _wait(self, over: threading.Event) -> None:
        # Only an answered handoff resets the pause, so a sidecar that is healthy
        # but too slow to use is tried less and less often.
        while not (over.wait(self._pause) or self.closed.is_set()):
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            self.answers()
