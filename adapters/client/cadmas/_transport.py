"""How one request reaches the sidecar. Retries and outages are the link's job."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import urlencode

import urllib3
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from pydantic_core import to_jsonable_python

from cadmas._process import in_each_process

# How many calls may be in flight at once without opening throw-away connections.
CONNECTIONS = 32

_encode = json.JSONEncoder(allow_nan=False, default=to_jsonable_python).encode


def trace_headers() -> dict[str, str]:
    """Return the W3C headers of the caller's current span, if it has one."""
    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers


def trace_id() -> str | None:
    traceparent = trace_headers().get("traceparent")
    return traceparent.split("-")[1] if traceparent else None


def encode(body: Mapping[str, Any]) -> bytes:
    return _encode(body).encode()


@dataclass(frozen=True, slots=True)
class Request:
    """One API call. It takes the trace of the code that builds it, whenever it is sent."""

    method: str
    path: str
    payload: bytes | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=trace_headers)
    timeout: float | None = None


@dataclass(frozen=True)
class Reply:
    """The sidecar's answer, with the status that HTTP gives it."""

    status: int
    body: bytes


class Transport(Protocol):
    """Carries requests. It is used from many threads at once."""

    def send(self, request: Request, timeout: float) -> Reply:
        """Make one attempt. Raise TimeoutError or ConnectionError if no reply comes."""

    def close(self) -> None:
        """Release the connections."""


class HTTPTransport:
    """Speaks HTTP, straight to the sidecar: proxy variables are for other traffic."""

    def __init__(self, url: str, token: str | None) -> None:
        parts = urllib3.util.parse_url(url)
        if parts.scheme not in ("http", "https") or not parts.host:
            raise ValueError(f"the sidecar's URL must look like http://127.0.0.1:7480, not {url!r}")
        self._prefix = (parts.path or "").rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._url = url
        in_each_process(self, HTTPTransport._reset)

    def _reset(self) -> None:
        # A forked worker that used its parent's sockets would read its siblings' answers.
        self._pool = urllib3.connection_from_url(self._url, maxsize=CONNECTIONS, retries=False)

    def send(self, request: Request, timeout: float) -> Reply:
        target = self._prefix + request.path
        if request.query:
            target += "?" + urlencode(request.query, doseq=True)
        headers = {**self._headers, **request.headers}
        try:
            response = self._pool.urlopen(
                request.method,
                target,
                body=request.payload,
                headers=headers,
                timeout=urllib3.Timeout(total=timeout),
                redirect=False,
            )
        except urllib3.exceptions.NewConnectionError as error:  # urllib3 files it under timeouts
            raise ConnectionError(str(error.__cause__ or error)) from error
        except urllib3.exceptions.TimeoutError as error:
            raise TimeoutError(f"no answer within {timeout:g} s") from error
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(str(error)) from error
        return Reply(response.status, response.data)

    def close(self) -> None:
        self._pool.close()
