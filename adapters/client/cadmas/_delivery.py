"""Sends one queued write, and acts on the sidecar's answer."""

import json
import logging
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from cadmas._errors import RefusedError, TooLargeError, UnavailableError
from cadmas._link import Link
from cadmas._models import Decision, Document
from cadmas._transport import Request

log = logging.getLogger("cadmas")

_ID_FIELDS = ("decision_id", "previous", "after")
_REMEMBERED_IDS = 50_000
_REMEMBERED_WARNINGS = 1000


def ordering_keys(body: Mapping[str, Any]) -> set[str]:
    """Return the decisions, session and trace that a request names."""
    named = [body.get(field) for field in (*_ID_FIELDS, "session", "trace_id")]
    return {key for key in (*named, *body.get("decision_ids", ())) if isinstance(key, str) and key}


class Write:
    """A request in the outbox. It waits for earlier writes whose `keys` include its `after`."""

    def __init__(
        self,
        request: Request,
        about: Sequence[Decision] = (),
        *,
        standalone: Request | None = None,
        observed: Decision | None = None,
    ) -> None:
        self.request = request
        # What to send if the sidecar no longer has the decision that the request names.
        self.standalone = standalone
        # The decision that the request records.
        self.observed = observed
        self.after = ordering_keys(request.body or {})
        if request.method == "PATCH":  # changes to one agent keep their order too
            self.after.add(request.path)
        self.keys = self.after | {k for d in about for k in (d.id, d.session, d.trace_id) if k}
        self.size = sum(len(r.payload or b"") for r in (request, standalone) if r)
        self.pause = 0.0
        self.retry_at = 0.0


class Delivery:
    """Sends writes, and remembers which observed handoffs turned out to resume a job."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._resumed: OrderedDict[str, str] = OrderedDict()
        self._warned: set[str] = set()

    def current_id(self, decision_id: str) -> str:
        """Return the id under which the sidecar knows a decision."""
        return self._resumed.get(decision_id, decision_id)

    def with_current_ids(self, body: Document) -> Document:
        """Return a copy of a request's body that names decisions as the sidecar does."""
        ids: Document = {
            field: self.current_id(body[field]) for field in _ID_FIELDS if field in body
        }
        if "decision_ids" in body:
            ids["decision_ids"] = list(dict.fromkeys(map(self.current_id, body["decision_ids"])))
        return body | ids

    def send(self, write: Write) -> None:
        """Deliver a write, or log why it never can be. UnavailableError asks for another try."""
        request = write.request
        if request.payload and any(key in self._resumed for key in write.after):
            request = replace(request, body=self.with_current_ids(json.loads(request.payload)))
        try:
            if request.path == "/v1/steps":
                sent_at = datetime.now(timezone.utc)
                self._ask(
                    replace(request, body={**json.loads(request.payload), "sent_at": sent_at})
                )
            elif write.observed:
                self._record(request, write.observed)
            else:
                self._report(request, write.standalone)
        except (RefusedError, TooLargeError) as error:
            self._warn_once(f"Cadmas refused a report to {request.path}: {error}")

    def _record(self, request: Request, decision: Decision) -> None:
        try:
            answer = self._ask(request)
        except UnavailableError as error:
            if self._link.down:
                self._link.warn_once(str(error))
            raise
        self._link.all_well()
        if decision.id and answer.get("id", decision.id) != decision.id:
            self._resumed[decision.id] = answer["id"]
            if len(self._resumed) > _REMEMBERED_IDS:
                self._resumed.popitem(last=False)
            decision.id, decision.resumed = answer["id"], True

    def _report(self, request: Request, standalone: Request | None) -> None:
        body = request.body or {}
        try:
            receipt = self._ask(request)
        except RefusedError as error:
            if error.code != "decision_not_found":
                raise
            if standalone:
                self._ask(standalone)
            elif body.get("status") != "cancelled":
                self._reached_nothing(body)
            return
        reached = any(receipt.get(field) for field in ("credits", "duplicate", "pending"))
        if not reached and ("session" in body or "trace_id" in body):
            self._reached_nothing(body)

    def _ask(self, request: Request) -> Document:
        try:
            return dict(json.loads(self._link.send(request)))
        except (ValueError, TypeError) as error:
            raise UnavailableError(f"the answer to {request.path} is not a sidecar's") from error

    def _reached_nothing(self, body: Mapping[str, Any]) -> None:
        field = next(f for f in ("session", "trace_id", "decision_id", "decision_ids") if f in body)
        self._warn_once(
            f"Cadmas: a report on {field} {body[field]!r} in the namespace {body['namespace']!r}"
            " reached no job, so nothing was learned. Later ones are not logged.",
            kind="reached no job: " + field.removesuffix("s"),
        )

    def _warn_once(self, message: str, kind: str | None = None) -> None:
        if (kind or message) not in self._warned:
            if len(self._warned) >= _REMEMBERED_WARNINGS:
                self._warned.clear()
            self._warned.add(kind or message)
            log.warning("%s", message)
