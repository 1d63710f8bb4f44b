"""What the sidecar is asked. api/openapi.yaml explains each field."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, Literal, TypedDict

from cadmas.answers import Decision as Decision
from cadmas.answers import Tag

Context = Mapping[str, str | bool | float]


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
