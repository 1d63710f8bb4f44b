"""What the sidecar is asked, and how arguments become that. api/openapi.yaml explains each field."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, Literal, TypedDict
from urllib.parse import quote

from cadmas._text import shortened
from cadmas.answers import Decision, Tag

Body = dict[str, Any]
Context = Mapping[str, str | bool | float]

_VERDICTS = ("success", "score", "status", "result")


class Task(TypedDict, total=False):
    """A piece of work. The tagger supplies a missing skill or context."""

    text: str
    skill: str
    context: Context
    metadata: Mapping[str, Any]
    from_agent: bool


class _RoutingFields(TypedDict, total=False):
    candidates: Sequence[str]
    exclude: Sequence[str]
    request_id: str
    explore: bool
    success_value: float


class DelegationFields(_RoutingFields, total=False):
    subtasks: Sequence[Task]


class HandoffFields(_RoutingFields, total=False):
    from_: str | None
    proposed: str | None
    session: str | None
    break_loops: bool
    dry_run: bool
    specialists: Sequence[str] | None
    previous: str | None
    worked: bool | None
    resume: bool | None
    attempts: int | None
    after: str | None
    observed: bool
    id: str


class Verdict(TypedDict, total=False):
    """How work went: exactly one of success, score, status and result."""

    success: bool
    score: float
    status: Literal["unavailable", "cancelled", "declined", "working", "finished", "passed"]
    result: Mapping[str, Any]
    judge: str
    source: Literal["human", "program", "judge"]


class ReportFields(Verdict, total=False):
    id: str
    agent: str | None
    cost: float | None
    tokens: float | None
    latency_ms: float | None
    occurred_at: datetime
    session: str | None
    trace_id: str | None


class OutcomeFields(ReportFields, total=False):
    decision_id: str
    decision_ids: Sequence[str]
    task: Task
    from_: str
    wait: bool
    revision: str
    specialists: Sequence[str]
    proposed: str


class Step(TypedDict, total=False):
    """One thing that happened in a conversation."""

    type: Literal["user", "handoff", "call", "tool", "reply", "error"]
    id: str
    time: datetime
    after: str | None
    parent: str | None
    gap: bool
    agent: str
    to: str
    name: str
    specialists: Sequence[str] | None
    text: str | None
    question: bool | None
    error: Literal["failed", "unavailable", "cancelled"]
    skill: str
    context: Context
    metadata: Mapping[str, Any]
    cost: float | None
    tokens: float | None
    latency_ms: float | None
    decision_id: str | None
    pool_decisions: Sequence[str] | None
    version: str | None
    trace_id: str
    span_id: str
    unsampled: bool


class OutcomeFilters(TypedDict, total=False):
    agent: str | None
    skill: str | None
    verdict: str | None
    retracted: bool
    since: datetime | None
    until: datetime | None


class DecisionFilters(OutcomeFilters, total=False):
    session: str | None
    cause: str | None
    from_: str | None
    better_agent: str | None
    redirected: bool
    failed: bool
    reviewed: bool
    trace_id: str | None


class AgentFields(TypedDict, total=False):
    skills: Sequence[str] | None
    description: str | None
    confidence: float | Mapping[str, float] | Sequence[Mapping[str, Any]] | None
    cost: float | None
    backbone: str | None
    revision: str | None
    disabled: bool | None


def unrecorded_decision(
    namespace: str, reason: str, fields: HandoffFields, **more: Any
) -> Decision:
    """Return a decision that this client makes in the sidecar's place. It names the proposal."""
    agent, holder = fields.get("proposed"), fields.get("from_")
    given: dict[str, Any] = {
        name: fields.get(name) for name in ("proposed", "session", "after", "previous")
    }
    unknown: dict[str, Any] = dict.fromkeys(("skill", "policy", "mode"), "")
    return Decision.model_construct(
        namespace=namespace,
        time=datetime.now(timezone.utc),
        agent=agent,
        reason=reason,
        from_=holder,
        delegated=agent not in (None, holder),
        context={},
        propensity=1.0,
        tag=Tag(source="fallback"),
        candidates=[],
        **given | unknown | more,
    )


def offline_decision(namespace: str, task: Task, fields: HandoffFields) -> Decision:
    decision = unrecorded_decision(namespace, "sidecar_unavailable", fields)
    decision._untagged = task
    return decision


def wire(fields: Mapping[str, Any]) -> Body:
    """Return keyword arguments as the API names them, without those that are None."""
    return {k.removesuffix("_"): _plain(value) for k, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    """Unwrap a NumPy or PyTorch scalar, which is what many graders return."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def path(collection: str, name: str) -> str:
    """Return the path of a named thing. Dots are escaped too, or ".." would climb out."""
    return f"/v1/{collection}/{quote(name, safe='').replace('.', '%2E')}"


def query_of(fields: Mapping[str, Any]) -> Body:
    """Return keyword arguments as a query takes them."""
    return {name: _as_text(value) for name, value in wire(fields).items()}


def _as_text(value: Any) -> Any:
    if isinstance(value, datetime):  # one without a zone is local, as elsewhere in Python
        return value.astimezone(timezone.utc).isoformat()
    return str(value).lower() if isinstance(value, bool) else value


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
