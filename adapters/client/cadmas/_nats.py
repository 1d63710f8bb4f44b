"""Requests over NATS. Only the routes that have a subject can be reached."""

import asyncio
import json
import os
import re
import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from cadmas._transport import Reply, Request

try:
    from nats import errors
    from nats.aio.client import Client
except ImportError as missing:
    raise ImportError("a NATS URL needs nats-py; install cadmas with its nats extra") from missing

_ROUTES = {f"/v1/{n}" for n in ("handoffs", "outcomes", "steps", "reviews", "tasks", "teams")}
_SERVER = r"(?:nats|tls)://[^,/\s]+"
_URL = re.compile(rf"(?P<servers>{_SERVER}(?:\s*,\s*{_SERVER})*)(?:/(?P<prefix>[A-Za-z0-9-]*))?")
_STATUS = "Nats-Service-Error-Code"
_HEADER_BYTES = 1024

# Agents may be allowed only the API's subjects, so the question "are you there?" is a
# handoff that needs no tagger and records nothing. Any answer means yes.
_PROBE = Request(
    "POST",
    "/v1/handoffs",
    b'{"task": {"skill": "health", "context": {}}, "dry_run": true}',
    headers={},
)


class NATSTransport:
    """Speaks NATS from a thread of its own, so that callers need no event loop."""

    def __init__(self, url: str, token: str | None, options: Mapping[str, Any]) -> None:
        self.address = re.sub(r"//[^/]*@", "//", url)
        parts = _URL.fullmatch(url)
        if not parts:
            raise ValueError(
                "a NATS URL must look like nats://127.0.0.1:4222, with commas between servers"
                f" and an optional /prefix at the end, not {self.address!r}"
            )
        self._prefix = parts["prefix"] or "cadmas"
        self._options = {
            "servers": [server.strip() for server in parts["servers"].split(",")],
            "token": token or None,
            "name": "cadmas-client",
            "ping_interval": 5,
            **options,
        }
        self._lines: dict[int, _Line] = {}

    def send(self, request: Request, timeout: float) -> Reply:
        if request.path == "/healthz":
            self._ask(f"{self._prefix}.v1.handoffs", _PROBE, timeout)
            return Reply(HTTPStatus.OK, b'{"status": "ok"}')
        if request.method != "POST" or request.path not in _ROUTES:
            detail = (
                f"{request.method} {request.path} has no subject; use a client with an HTTP URL"
            )
            return _problem(HTTPStatus.NOT_FOUND, "route_not_found", detail)
        return self._ask(self._prefix + request.path.replace("/", "."), request, timeout)

    def _ask(self, subject: str, request: Request, timeout: float) -> Reply:
        # A forked worker has neither its parent's thread nor a right to its socket.
        line = self._lines.get(os.getpid()) or self._lines.setdefault(
            os.getpid(), _Line(self._options)
        )
        try:
            return line.ask(subject, request.payload or b"", dict(request.headers), timeout)
        except errors.MaxPayloadError:
            detail = "the request is larger than the NATS server's max_payload; send less text"
            return _problem(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "request_too_large", detail)
        except errors.NoRespondersError as error:
            raise ConnectionError(f"no sidecar listens on {subject}") from error
        except (asyncio.TimeoutError, CancelledError) as error:
            raise TimeoutError(f"no answer within {timeout:g} s") from error
        except (errors.Error, OSError) as error:
            raise ConnectionError(str(error)) from error

    def close(self) -> None:
        if line := self._lines.pop(os.getpid(), None):
            line.close()


class _Line:
    """One process's connection. It connects on demand: waiting out an outage is the link's job."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._client = Client()
        self._trouble: Exception | None = None
        self._connecting = asyncio.Lock()
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def ask(self, subject: str, body: bytes, headers: dict[str, str], timeout: float) -> Reply:
        with self._lock:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_run, args=[self._loop], daemon=True).start()
            request = asyncio.wait_for(self._request(subject, body, headers, timeout), timeout)
            future = asyncio.run_coroutine_threadsafe(request, self._loop)
        return future.result()

    async def _request(
        self, subject: str, body: bytes, headers: dict[str, str], timeout: float
    ) -> Reply:
        async with self._connecting:
            if not self._client.is_connected:
                await self._connect()
        if len(body) + _HEADER_BYTES > self._client.max_payload:
            raise errors.MaxPayloadError  # the server would hang up on it
        reply = await self._client.request(subject, body, timeout, headers=headers or None)
        return Reply(int((reply.headers or {}).get(_STATUS, HTTPStatus.OK)), reply.data)

    async def _connect(self) -> None:
        async def note(error: Exception) -> None:
            self._trouble = error

        once = {"allow_reconnect": False, "max_reconnect_attempts": 1, "reconnect_time_wait": 0}
        await self._client.close()
        self._client = Client()
        try:
            await self._client.connect(**{"error_cb": note, **self._options, **once})
        except errors.NoServersError as error:
            raise ConnectionError(str(self._trouble or error)) from error

    def close(self) -> None:
        with self._lock:
            loop, self._loop = self._loop, None
        if loop:
            asyncio.run_coroutine_threadsafe(self._hang_up(), loop).result()
            loop.call_soon_threadsafe(loop.stop)

    async def _hang_up(self) -> None:
        # Requests under way must end before the loop, which their callers wait for.
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        with suppress(OSError):
            await self._client.close()


def _run(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _problem(status: int, code: str, detail: str) -> Reply:
    return Reply(status, json.dumps({"code": code, "detail": detail}).encode())
