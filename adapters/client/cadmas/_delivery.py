"""Sends one queued write, and acts on the sidecar's answer."""

import json
import sys
import weakref
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from cadmas._errors import RefusedError, TooLargeError, UnavailableError, warn_once
from cadmas._link import Link
from cadmas._requests import Body
from cadmas._transport import Request, encode
from cadmas.answers import Decision

_ID_FIELDS = ("decision_id", "previous", "after")
# What the outbox spends on finding a write, and again for each of its keys.
_INDEX_BYTES = 96
_REMEMBERED_IDS = 50_000


def ordering_keys(body: Mapping[str, Any]) -> set[str]:
    """Return the decisions, session and trace that a request names."""
    named = [body.get(field) for field in (*_ID_FIELDS, "session", "trace_id")]
    return {key for key in (*named, *body.get("decision_ids", ())) if isinstance(key, str) and key}


class Write:
    """A request in the outbox. It waits for earlier writes whose `keys` include its `after`.

    It holds its body as bytes, which take little room and which the caller cannot change.
    """

    __slots__ = ("after", "keys", "observed", "pause", "request", "retry_at", "size", "standalone")

    def __init__(
        self,
        path: str,
        body: Mapping[str, Any],
        about: Sequence[Decision] = (),
        *,
        standalone: Body | None = None,
        patch_in: str | None = None,
    ) -> None:
        """`standalone` is what to send if the sidecar no longer has the decision that `body` names.

        With `patch_in`, a namespace, the body is a change to an agent.
        """
        method, query = ("PATCH", {"namespace": patch_in}) if patch_in else ("POST", {})
        self.request = request = Request(method, path, encode(body), query)
        self.standalone = encode(standalone) if standalone else None
        self.observed = weakref.ref(about[0]) if body.get("observed") else None
        self.after = (path,) if patch_in else tuple(ordering_keys(body))
        named = (key for d in about for key in (d.id, d.session, d.trace_id) if key)
        self.keys = tuple({*self.after, *named})
        self.pause = self.retry_at = 0.0
        held = (self, self.standalone, self.observed, self.after, self.keys, *self.keys, request)
        sent = (request.payload, request.query, request.headers, *request.headers.values())
        self.size = sum(map(sys.getsizeof, (*held, *sent))) + _INDEX_BYTES * (1 + len(self.keys))


class Delivery:
    """Sends writes, and remembers which observed handoffs turned out to resume a job."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._resumed: OrderedDict[str, str] = OrderedDict()

    def current_id(self, decision_id: str) -> str:
        """Return the id under which the sidecar knows a decision."""
        return self._resumed.get(decision_id, decision_id)

    def with_current_ids(self, body: Body) -> Body:
        """Return a copy of a request's body that names decisions as the sidecar does."""
        ids: Body = {field: self.current_id(body[field]) for field in _ID_FIELDS if field in body}
        if "decision_ids" in body:
            ids["decision_ids"] = list(dict.fromkeys(map(self.current_id, body["decision_ids"])))
        return body | ids

    def send(self, write: Write) -> None:
        """Deliver a write, or log why it never can be. UnavailableError asks for another try."""
        request, payload = write.request, write.request.payload or b"{}"
        if request.path == "/v1/steps":
            # The sidecar corrects the steps' times by this, so each try has its own.
            stamp = encode({"sent_at": datetime.now(timezone.utc)})
            request = replace(request, payload=stamp[:-1] + b"," + payload[1:])
        elif any(key in self._resumed for key in write.after):
            request = replace(request, payload=encode(self.with_current_ids(json.loads(payload))))
        try:
            if request.path == "/v1/outcomes":
                self._report(request, write.standalone)
            else:
                self._record(request, write)
        except (RefusedError, TooLargeError) as error:
            warn_once(f"the sidecar refused a report to {request.path}: {error}")

    def _record(self, request: Request, write: Write) -> None:
        try:
            answer = self._ask(request)
        except UnavailableError as error:
            if self._link.down and request.method == "POST":
                self._link.warn_once(str(error))
            raise
        if request.method == "POST":
            self._link.all_well()
        if write.observed and answer.get("resumed"):
            self._resumed[json.loads(request.payload or b"")["id"]] = answer["id"]
            if len(self._resumed) > _REMEMBERED_IDS:
                self._resumed.popitem(last=False)
            if decision := write.observed():
                decision.id, decision.resumed = answer["id"], True

    def _report(self, request: Request, standalone: bytes | None) -> None:
        body = json.loads(request.payload or b"")
        try:
            receipt = self._ask(request)
        except RefusedError as error:
            if error.code != "decision_not_found":
                raise
            if standalone:
                self._ask(replace(request, payload=standalone))
            elif body.get("status") != "cancelled":
                self._reached_nothing(body)
            return
        reached = any(receipt.get(field) for field in ("credits", "duplicate", "pending"))
        if not reached and ("session" in body or "trace_id" in body):
            self._reached_nothing(body)

    def _ask(self, request: Request) -> Body:
        try:
            return dict(json.loads(self._link.send(request)))
        except (ValueError, TypeError) as error:
            raise UnavailableError(f"the answer to {request.path} is not a sidecar's") from error

    def _reached_nothing(self, body: Mapping[str, Any]) -> None:
        field = next(f for f in ("session", "trace_id", "decision_id", "decision_ids") if f in body)
        warn_once(
            f"a report on {field} {body[field]!r} in the namespace {body['namespace']!r}"
            " reached no job, so nothing was learned. Later ones are not logged.",
            kind="reached no job: " + field.removesuffix("s"),
        )
