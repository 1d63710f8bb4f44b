"""Builds the requests that take more than passing fields on."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from cadmas._models import Decision, ReportFields, Task
from cadmas._text import shortened
from cadmas._transport import Request

_VERDICTS = ("success", "score", "status", "result")
_AMOUNTS = ("cost", "latency_ms")
_MAX_DECISIONS = 500


def wire(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return keyword arguments as the API names them, without those that are None."""
    return {k.removesuffix("_"): _plain(value) for k, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    """Unwrap a NumPy or PyTorch scalar, which is what many graders return."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def path(collection: str, name: str) -> str:
    """Return the path of a named thing. Dots are escaped too, or ".." would climb out."""
    return f"/v1/{collection}/{quote(name, safe='').replace('.', '%2E')}"


def whole_task(task: str | Task) -> Task:
    return {"text": task} if isinstance(task, str) else task.copy()


def task_of(task: str | Task) -> Task:
    """Return a copy of the task that is small enough to send."""
    whole = whole_task(task)
    if "text" in whole:
        whole["text"] = shortened(whole["text"])
    return whole


def check_verdict(fields: Mapping[str, Any]) -> None:
    """Raise now what the sidecar would say later, when nobody is listening."""
    if sum(fields.get(key) is not None for key in _VERDICTS) != 1:
        raise ValueError("give exactly one of success, score, status and result")
    if not 0 <= (fields.get("score") or 0) <= 1:
        raise ValueError(f"score must be from 0 to 1, not {fields['score']}")


def reports(
    decisions: Sequence[Decision], fields: ReportFields
) -> Iterator[tuple[Request, Request | None]]:
    """Yield an outcome for each agent and cell, with its stand-in for lost decisions."""
    cells: dict[object, list[Decision]] = {}
    for decision in decisions:
        agent = fields.get("agent") or decision.agent
        if agent is None and fields.get("status") != "cancelled":
            raise ValueError("the decision chose nobody: pass agent=, the one that did the work")
        labels = frozenset((decision.context or {}).items())
        cells.setdefault((decision.namespace, agent, decision.skill, labels), []).append(decision)

    for index, cell in enumerate(cells.values()):
        body = {
            "id": uuid4().hex,
            "occurred_at": datetime.now(timezone.utc),
            "namespace": cell[0].namespace,
            **wire({"agent": cell[0].agent}),
            **wire(fields),
        }
        if index and "id" in fields:
            body["id"] = f"{fields['id']}/{index}"
        share = {k: body[k] / len(decisions) for k in _AMOUNTS if k in body}
        alone = None
        if fields.get("status") != "cancelled":  # which only closes a decision
            lone = wire({"task": cell[0]._task(), "from": cell[0].from_})
            alone = Request("POST", "/v1/outcomes", body | share | lone)
        recorded = [decision for decision in cell if decision.id]
        if recorded:
            yield from _naming(recorded, body | share, alone)
        elif alone and cell[0].skill is None:  # with a skill and no id it was a dry run
            yield alone, None


def _naming(
    cell: Sequence[Decision], body: dict[str, Any], alone: Request | None
) -> Iterator[tuple[Request, Request | None]]:
    """Yield outcomes that close all of a cell's decisions and count once."""
    followed = [d.id for d in cell if d.agent == body.get("agent")][-_MAX_DECISIONS:]
    if len(followed) > 1:
        counted = followed
        totals = {key: body[key] * len(counted) for key in _AMOUNTS if key in body}
        named = wire(body | totals | {"decision_ids": counted, "agent": None})
    else:  # the API takes a stand-in's work one decision at a time
        counted = [cell[-1].id]
        named = body | {"decision_id": counted[0]}
    yield Request("POST", "/v1/outcomes", named), alone
    for decision in cell:
        if decision.id not in counted:
            closing = {"namespace": body["namespace"], "decision_id": decision.id}
            yield Request("POST", "/v1/outcomes", closing | {"status": "cancelled"}), None
