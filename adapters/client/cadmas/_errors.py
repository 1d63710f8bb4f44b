"""What can go wrong between a program and the sidecar, and how the program hears of it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("cadmas")

_MAX_WARNINGS = 1000
_warned: set[str] = set()


class CadmasError(Exception):
    """A call to the sidecar failed."""


class UnavailableError(CadmasError):
    """The sidecar gave no usable answer. The same call may succeed later."""


class TooLargeError(UnavailableError):
    """A proxy will not pass the request on because of its size."""


class RefusedError(CadmasError):
    """The sidecar refused the request, and would refuse it again."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


def warn_once(message: str, kind: str | None = None) -> None:
    """Log a warning, unless it or another of its `kind` has been logged."""
    if (kind or message) not in _warned:
        if len(_warned) >= _MAX_WARNINGS:
            _warned.clear()
        _warned.add(kind or message)
        log.warning("Cadmas: %s", message)


@contextmanager
def never_raises(consequence: str = "part of a conversation was not recorded") -> Iterator[None]:
    """Log an error in place of raising it, since Cadmas must not be why a run fails."""
    try:
        yield
    except Exception as error:
        warn_once(f"{consequence}: {error!r}")
        log.debug("The error in full:", exc_info=True)
