"""What the sidecar is asked and what it answers. api/openapi.yaml explains each field."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, model_validator
from typing_extensions import Self

from cadmas import answers

Context = Mapping[str, str | bool | float]

Document = dict[str, Any]
"""A JSON object as the sidecar sent it."""


class Task(TypedDict, total=False):
    """A piece of work. The tagger supplies a missing skill or context."""

    text: str
    skill: str
    context: Context
    metadata: Mapping[str, Any]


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


class AgentFields(TypedDict, total=False):
    skills: Sequence[str] | None
    description: str | None
    confidence: float | Mapping[str, float] | Sequence[Mapping[str, Any]] | None
    cost: float | None
    backbone: str | None
    revision: str | None
    disabled: bool | None


class _Model(BaseModel):
    """Keeps fields that it does not name, as attributes."""

    model_config = ConfigDict(extra="allow", populate_by_name=True)


class Candidate(_Model):
    agent: str
    mean: float
    stddev: float
    score: float
    observations: int


class Ineligible(_Model):
    agent: str
    reason: str


class Decision(_Model):
    """Who should take a task. With the sidecar down it has no id, and names the proposed agent."""

    id: str | None = None
    namespace: str
    agent: str | None
    reason: str
    skill: str | None = None
    context: Context | None = None
    from_: str | None = Field(default=None, validation_alias="from")
    delegated: bool = False
    mode: str | None = None
    recommended: str | None = None
    trace_id: str | None = None
    session: str | None = None
    previous: str | None = None
    resumed: bool = False
    resumed_text: str | None = None
    specialists: list[str] = Field(default_factory=list)
    attempts: int | None = None
    after: str | None = None
    failed: list[str] = Field(default_factory=list)
    plan: list[answers.Step] = Field(default_factory=list)
    fallback: str | None = None
    triage: answers.Triage | None = None
    group: str | None = None
    state: str | None = None
    cost: float | None = None
    latency_ms: float | None = None
    text: str | None = None
    candidates: list[Candidate] = Field(default_factory=list)
    ineligible: list[Ineligible] = Field(default_factory=list)
    outcomes: list[answers.Report] = Field(default_factory=list)

    # The task of a decision that the sidecar never saw, for it to tag later.
    _untagged: Task | None = PrivateAttr(default=None)

    @property
    def live(self) -> bool:
        """Whether the sidecar chose. In shadow mode and the control group, the framework does."""
        return self.mode == "live" and self.group != "control"

    @model_validator(mode="after")
    def _type_other_fields(self) -> Self:
        if self.model_extra:
            self.model_extra.update(answers.Record(self.model_extra))
        return self

    @classmethod
    def _offline(cls, namespace: str, task: Task, fields: HandoffFields) -> "Decision":
        agent, holder = fields.get("proposed"), fields.get("from_")
        decision = cls(
            namespace=namespace,
            agent=agent,
            reason="sidecar_unavailable",
            from_=holder,
            delegated=agent not in (None, holder),
            session=fields.get("session"),
            after=fields.get("after"),
        )
        decision._untagged = task
        return decision

    @classmethod
    def _observed(
        cls, decision_id: str, namespace: str, trace_id: str | None, fields: HandoffFields
    ) -> "Decision":
        agent, holder = fields.get("proposed"), fields.get("from_")
        return cls(
            id=decision_id,
            namespace=namespace,
            agent=agent,
            reason="observed",
            from_=holder,
            delegated=agent != holder,
            trace_id=trace_id,
            session=fields.get("session"),
            previous=fields.get("previous"),
            specialists=list(fields.get("specialists") or ()),
        )

    def _task(self) -> Task:
        """Return the task as an outcome that stands alone must name it."""
        if self.skill is None:
            return self._untagged or {}
        return {"skill": self.skill, "context": self.context or {}}


class Delegation(_Model):
    """The agent that a task enters by, and a decision for each of its steps."""

    entry: Decision
    subtasks: list[Decision]


class Role(_Model):
    """A part in a team, and the registered agent that should play it, if one fits."""

    name: str
    activation: float
    agent: str | None
    prompt: str


class Edge(_Model):
    from_: str = Field(validation_alias="from")
    to: str
    probability: float


class Team(_Model):
    """A plan: the roles that should work on a task, and who hears whom."""

    id: str
    formation: str | None = None
    predicted_success: float
    rounds: int
    roles: list[Role]
    edges: list[Edge]
    outcomes: list[answers.Report] = []
