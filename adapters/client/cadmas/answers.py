# Code generated from api/openapi.yaml by datamodel-codegen. DO NOT EDIT.

from __future__ import annotations

from typing import Annotated, Any

from pydantic import AwareDatetime, ConfigDict, Field
from typing_extensions import TypeAliasType

from cadmas._answer import Answer, Choice

Name = TypeAliasType(
    "Name",
    Annotated[
        str,
        Field(
            description="Up to 256 bytes in any script, without control characters.",
            max_length=256,
            min_length=1,
        ),
    ],
)


OptionalName = TypeAliasType(
    "OptionalName",
    Annotated[
        str | None,
        Field(description="A `Name`. Null or empty, it counts as left out.", max_length=256),
    ],
)


Amount = TypeAliasType("Amount", Annotated[float | None, Field(ge=0.0, le=1000000000000000.0)])


Context1 = TypeAliasType("Context1", Annotated[str, Field(max_length=256, min_length=1)])


Context = TypeAliasType(
    "Context", Annotated[dict[str, Context1 | bool | float], Field(max_length=8)]
)


class Task(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    text: Annotated[str | None, Field(description="Taggers see its first and last 8 KiB.")] = None
    skill: OptionalName | None = None
    context: Context | None = None
    metadata: Annotated[
        dict[str, Any] | None,
        Field(
            description="For taggers and judges, which see up to 64 KiB of it. It is stored only if a judge is configured."
        ),
    ] = None
    from_agent: Annotated[
        bool | None, Field(description="An agent wrote the text, so it is read and not kept.")
    ] = None


class ConversationStep(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    type: Annotated[
        str,
        Field(
            description="A `handoff` gives up the conversation. A `call` gives `to` a task, and that agent's `reply` returns to the caller."
        ),
    ]
    agent: Annotated[
        OptionalName | None,
        Field(
            description="Who took the step. For a user's message it is optional, and says who received it."
        ),
    ] = None
    to: Annotated[OptionalName | None, Field(description="Who got the handoff or the call.")] = None
    name: Annotated[OptionalName | None, Field(description="The tool's name.")] = None
    text: Annotated[
        str | None,
        Field(
            description="A user's message is masked and kept. An agent's words are read, and not kept."
        ),
    ] = None
    question: Annotated[
        bool | None,
        Field(description="The reply asked something. It stands in for the reply's text."),
    ] = None
    error: Annotated[
        str | None,
        Field(description="Why a step of the type `error` ended the turn, `failed` by default."),
    ] = None
    specialists: Annotated[
        list[Name] | None,
        Field(description="Those whom `agent` could have chosen.", max_length=1000),
    ] = None
    id: Annotated[
        OptionalName | None, Field(description="Unique in the session. It makes a resend harmless.")
    ] = None
    time: Annotated[AwareDatetime | None, Field(description="When the step ended.")] = None
    after: Annotated[
        OptionalName | None, Field(description="The id of the step before. It outranks `time`.")
    ] = None
    parent: Annotated[
        OptionalName | None,
        Field(
            description="The id of the call that the step is part of, which keeps parallel calls apart."
        ),
    ] = None
    gap: Annotated[bool | None, Field(description="Steps may be missing before this one.")] = None
    cost: Annotated[
        Amount | None, Field(description="The money that `agent` spent on the step.")
    ] = None
    tokens: Amount | None = None
    latency_ms: Amount | None = None
    skill: Annotated[
        OptionalName | None,
        Field(
            description="With `context` and `metadata`, it says more of a user's message, as of a task."
        ),
    ] = None
    context: Context | None = None
    metadata: dict[str, Any] | None = None
    decision_id: Annotated[
        OptionalName | None,
        Field(
            description="The answer of learned triage that a handoff or call followed. In an answer, the decision of the job that began here."
        ),
    ] = None
    pool_decisions: Annotated[
        list[Name] | None,
        Field(
            description="The decisions that chose the member or model that took the step for `agent`.",
            max_length=500,
        ),
    ] = None
    version: Annotated[
        OptionalName | None,
        Field(
            description="A hash of the instructions, model and descriptions by which `agent` chose."
        ),
    ] = None
    trace_id: Annotated[str | None, Field(pattern="^([0-9a-fA-F]{32})?$")] = None
    span_id: Annotated[
        str | None,
        Field(
            description="The span under which a finding on this step belongs.",
            pattern="^([0-9a-fA-F]{16})?$",
        ),
    ] = None
    unsampled: Annotated[
        bool | None, Field(description="The program's sampler dropped the trace.")
    ] = None


class StepsReceipt(Answer):
    stored: Annotated[int, Field(description="The steps that were new.")]


class Session(Answer):
    session: str
    steps: list[ConversationStep]


class TraceNote(Answer):
    reason: str
    traces: int
    detail: Annotated[str, Field(description="What is missing, and how to mend that.")]
    trace_id: Annotated[str | None, Field(description="The latest such trace.")] = None


class Review(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    decision_id: Name
    agent: Annotated[
        str | None,
        Field(
            description="The decision's own agent dismisses a finding, another confirms or corrects it, and null means nobody's.",
            max_length=256,
            min_length=1,
        ),
    ] = None
    undo: Annotated[bool | None, Field(description="Take the decision's review back.")] = None


class Handoff(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    task: Task | None = None
    candidates: Annotated[
        list[Name] | None,
        Field(
            description="Agents that can all do the job. They need no registration; one whose declared skills\nlack the task's drops out. If left out, the agents that declare the skill are eligible.\n",
            max_length=1000,
        ),
    ] = None
    exclude: Annotated[list[Name] | None, Field(max_length=1000)] = None
    from_: Annotated[
        OptionalName | None,
        Field(
            alias="from",
            description="Holds the task now. If it is eligible, it keeps the task unless a peer clears the margin.",
        ),
    ] = None
    proposed: Annotated[
        OptionalName | None,
        Field(
            description="The framework's own choice. It wins ties. If it is not among `candidates` or, without\nthem, does not declare the skill, it is the answer.\n"
        ),
    ] = None
    session: Annotated[
        OptionalName | None,
        Field(description="Joins the handoffs of one conversation, for follow-ups and loops."),
    ] = None
    request_id: Annotated[
        OptionalName | None,
        Field(description="The same id gives the same decision. With another body it is a 409."),
    ] = None
    explore: Annotated[
        bool | None, Field(description="False rules out a choice that is made in order to learn.")
    ] = True
    success_value: Annotated[
        Amount | None,
        Field(
            description="What a success is worth, in money. At 0, costs count by their ratios. Beats the setting."
        ),
    ] = None
    break_loops: Annotated[
        bool | None, Field(description="Choose another agent rather than repeat a loop.")
    ] = None
    dry_run: Annotated[
        bool | None, Field(description="Answer without recording anything. The decision has no id.")
    ] = None
    specialists: Annotated[
        list[Name] | None,
        Field(
            description='The agents that `from` can hand to, each with a job of its own. It takes the place of `candidates`.\nThe answer is `proposed` unless the sidecar is sure of another. With no `proposed`, a null answer\nmeans "ask your own triage", and expects no outcome.\n',
            max_length=1000,
        ),
    ] = None
    observed: Annotated[
        bool | None,
        Field(
            description="The framework has already given the request to `proposed`, so only record it."
        ),
    ] = None
    id: Annotated[
        OptionalName | None,
        Field(
            description="With `observed`, a UUID of version 7 that the caller made. It becomes the decision's id, and gives its time."
        ),
    ] = None
    previous: Annotated[
        OptionalName | None,
        Field(
            description="The decision under which `from` had this request. By default, its latest job in the session."
        ),
    ] = None
    worked: Annotated[
        bool | None,
        Field(
            description="Whether `from` worked on the request. By default the reports on its job say."
        ),
    ] = None
    resume: Annotated[
        bool | None,
        Field(
            description="If the session's latest job among these agents is still open, answer with its decision and record nothing."
        ),
    ] = None
    attempts: Annotated[
        int | None,
        Field(description="How many attempts the caller will make at most.", ge=0, le=10),
    ] = None
    after: Annotated[
        OptionalName | None,
        Field(
            description="The decision whose attempt failed. Its task, candidates and attempts hold unless given. A null answer means stop."
        ),
    ] = None


Reason = TypeAliasType(
    "Reason",
    Annotated[
        str,
        Field(description="docs/reference/routing.md explains each. Later versions may add more."),
    ],
)


Mode = TypeAliasType("Mode", str)


class Triage(Answer):
    agent: str
    confidence: Annotated[
        float, Field(description="The chance that `agent` is right, if any of the specialists is.")
    ]
    sure: Annotated[
        bool,
        Field(
            description="The opinion is one to act on. With a proposal, only another agent can be sure."
        ),
    ]
    threshold: Annotated[float, Field(description="The least confidence at which it could be.")]
    words: Annotated[list[str] | None, Field(description="The words that counted most.")] = None
    follow_up: Annotated[
        bool | None,
        Field(description="The message goes on with the job that `agent` has in the session."),
    ] = None
    several: Annotated[
        bool | None,
        Field(
            description="The message seems to hold requests for several specialists, so the opinion is not sure."
        ),
    ] = None
    without_call: Annotated[
        str | None,
        Field(
            description="Where the sidecar only watches, the agent that it would have been sure of with no proposal."
        ),
    ] = None


class TriageCounts(Answer):
    requests: int
    called: Annotated[int, Field(description="Those for which the framework's triage was called.")]
    triage_wrong: Annotated[
        int, Field(description="Of those, the ones that another agent than its choice resolved.")
    ]
    corrected: Annotated[
        int, Field(description="Of the same, the ones that the sidecar sent elsewhere.")
    ]
    saved: Annotated[int, Field(description="Those that the sidecar routed without a call.")]
    saved_wrong: Annotated[int, Field(description="Of those, the ones that it got wrong.")]
    savable: Annotated[
        int, Field(description="Calls that it would have saved, had it been asked first.")
    ]
    audited: Annotated[
        int,
        Field(
            description="Those that the sidecar was sure of, and left to the framework's triage all the same."
        ),
    ]
    audit_agreed: Annotated[
        int, Field(description="Of those, the ones that its own choice resolved.")
    ]


class Step(Answer):
    agent: str
    chance: Annotated[
        float, Field(description="Its chance of success if the attempts before it fail.")
    ]
    cost: float | None = None


class Tag(Answer):
    source: str
    rules: Annotated[list[str] | None, Field(description="The tagger's rules that fired.")] = None
    confidence: float | None = None


class Candidate(Answer):
    agent: str
    mean: float
    stddev: float
    score: float
    observations: int
    cost: Annotated[float | None, Field(description="The expected cost of the task.")] = None
    tokens: Annotated[
        float | None, Field(description="The tokens that it is expected to take.")
    ] = None
    price: Annotated[
        float | None, Field(description="What its expected cost takes off its score.")
    ] = None


class Ineligible(Answer):
    agent: str
    reason: str


Status = TypeAliasType(
    "Status",
    Annotated[
        str,
        Field(
            description="`unavailable` is an outage: it says nothing of competence, and the decision stays open.\n`cancelled` closes the decision and teaches nothing. `declined` means that the agent\nhanded the task back: a failure and a misdelegation.\n\nThe others are no verdicts, so one may follow. `working`: the agent has done some work, and\nthe job goes on. `finished`: it has given its result. `passed`: it passed the request on\nwithout working on it.\n"
        ),
    ],
)


Source = TypeAliasType(
    "Source",
    Annotated[
        str,
        Field(
            description="Who gave a verdict, `program` by default. A higher source, in this order, replaces a lower one's."
        ),
    ],
)


class Message(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    role: str | None = None
    name: str | None = None
    content: str | None = None


class Judging(Answer):
    judge: str
    state: str
    detail: Annotated[str | None, Field(description="The judge's reason, or its error.")] = None


class TaskRequest(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    task: Task
    subtasks: Annotated[
        list[Task] | None,
        Field(
            description="The caller's own steps. If left out, the tagger splits the task.",
            max_length=64,
            min_length=1,
        ),
    ] = None
    candidates: Annotated[list[Name] | None, Field(max_length=1000)] = None
    exclude: Annotated[list[Name] | None, Field(max_length=1000)] = None
    request_id: OptionalName | None = None
    explore: bool | None = True
    success_value: Amount | None = None


Verdict = TypeAliasType("Verdict", str)


Cause = TypeAliasType("Cause", str)


class Finding(Answer):
    verdict: Verdict
    cause: Cause | None = None
    better_agent: str | None = None
    probability: Annotated[
        float | None,
        Field(description="How sure the evidence is that `better_agent` was clearly better."),
    ] = None
    hindsight: Annotated[
        bool | None, Field(description="Something that came to light later led to this verdict.")
    ] = None
    resolver: Annotated[str | None, Field(description="Who did the work after a wrong turn.")] = (
        None
    )
    why: Annotated[
        str | None,
        Field(
            description="The ground for a wrong turn. docs/reference/conversations.md explains each."
        ),
    ] = None
    wasted_cost: Annotated[
        float | None, Field(description="What the steps cost that a wrong turn wasted.")
    ] = None
    wasted_tokens: float | None = None
    wasted_ms: Annotated[float | None, Field(description="How long they took.")] = None


class Report(Finding):
    id: str
    time: AwareDatetime
    agent: str | None = None
    score: float | None = None
    status: Status | None = None
    cost: float | None = None
    tokens: float | None = None
    latency_ms: float | None = None
    learned: bool
    retracted: bool | None = None
    source: str | None = None
    replaced: Annotated[
        bool | None, Field(description="A higher source gave a verdict too, which counts instead.")
    ] = None


class Route(Answer):
    from_: Annotated[str, Field(alias="from")]
    agent: str
    handoffs: int
    detours: Annotated[int, Field(description="The handoffs that were sure wrong turns.")]
    possible: Annotated[int, Field(description="Those that may have been.")]


class ReviewCounts(Answer):
    reviewed: Annotated[int, Field(description="The sure findings that a person has reviewed.")]
    agreed: Annotated[int, Field(description="Those for which the person named the same agent.")]


class Version(Answer):
    from_: Annotated[str, Field(alias="from")]
    version: str
    first: AwareDatetime
    last: AwareDatetime
    requests: int
    wrong_turns: int


class Example(Answer):
    id: Annotated[str, Field(description="The decision that took the wrong turn.")]
    session: str | None = None
    text: str | None = None


class Agreement(Answer):
    judge: str
    compared: Annotated[int, Field(description="Its verdicts on jobs that a person rated too.")]
    agreed: Annotated[int, Field(description="Both passed the work, or both failed it.")]
    too_lenient: Annotated[int, Field(description="Only the judge passed it.")]
    too_strict: Annotated[int, Field(description="Only the person passed it.")]


class StandaloneOutcome(Report):
    skill: str
    context: Context


class OutcomePage(Answer):
    outcomes: list[StandaloneOutcome]
    next_cursor: str | None = None


class Estimate(Answer):
    alpha: Annotated[float, Field(gt=0.0)]
    beta: Annotated[float, Field(gt=0.0)]
    mean: float
    stddev: float
    observations: Annotated[
        int,
        Field(
            description="The plain count of this cell's scored outcomes, never discounted or borrowed."
        ),
    ]


class Belief(Estimate):
    agent: str
    skill: str
    context: Context


class Change(Answer):
    time: Annotated[AwareDatetime, Field(description="When it was detected.")]
    rose: Annotated[bool, Field(description="Whether the agent became better.")]
    outcomes: Annotated[
        int, Field(description="About how many of the cell's outcomes it took to notice.")
    ]


class CellHistoryRun(Answer):
    first: AwareDatetime
    last: AwareDatetime
    outcomes: int
    success: Annotated[float, Field(description="The mean score.")]


class Work(Answer):
    outcomes: Annotated[int, Field(description="Those with a score.")]
    misdelegations: int
    success: Annotated[float | None, Field(description="The mean score.")] = None
    cost: Annotated[
        float | None, Field(description="The mean of the costs that were reported.")
    ] = None
    costed: Annotated[int | None, Field(description="The outcomes that had a cost.")] = None
    tokens: Annotated[
        float | None, Field(description="The mean of the tokens that were reported.")
    ] = None


class Advice(Answer):
    disagreed: Annotated[
        int,
        Field(description="Outcomes of work that the sidecar would have given to another agent."),
    ]
    exploring: Annotated[
        int, Field(description="Those of them in which it wished to learn about that agent.")
    ]


class ActivitySpending(Answer):
    per_task: Annotated[float, Field(description="Their mean cost.")]
    tasks: int
    kept: Annotated[bool, Field(description="It is at most 5% over the budget.")]


class ActivityAgent(Work):
    agent: str


class ActivityPeriod(Work):
    start: AwareDatetime
    by_agent: Annotated[
        list[int], Field(description="The outcomes of each of the first 8 `agents`.")
    ]


class ActivityChange(Change):
    agent: str
    skill: str
    context: Context
    cells: Annotated[
        int, Field(description="How many of the agent's cells of the skill it applies to.")
    ]


class ActivityShadowDisagreement(Advice):
    agent: str
    skill: str
    context: Context
    recommended: str


class ActivityShadow(Advice):
    outcomes: int
    disagreements: Annotated[
        list[ActivityShadowDisagreement], Field(description="The commonest 20.")
    ]


class BeliefPage(Answer):
    beliefs: list[Belief]
    next_cursor: str | None = None


Agent1 = TypeAliasType(
    "Agent1",
    Annotated[
        float | None,
        Field(
            description="The agent's own guess at its chance of success: one number, numbers by skill, or\nclaims about skills and contexts. The claim with most labels applies.\n",
            ge=0.0,
            le=1.0,
        ),
    ],
)


AgentConfidenceAdditionalProperty = TypeAliasType(
    "AgentConfidenceAdditionalProperty", Annotated[float, Field(ge=0.0, le=1.0)]
)


class Claim(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    skill: OptionalName | None = None
    context: Context | None = None
    value: Annotated[float, Field(ge=0.0, le=1.0)]


class Budget(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    per_task: Annotated[
        Amount | None,
        Field(
            description="The mean cost that a routed task may have, all its attempts together. 0 removes the budget."
        ),
    ] = None


class Interval(Answer):
    difference: float
    low: float
    high: float


class Group(Answer):
    sessions: int
    scored: Annotated[int, Field(description="The sessions that have a score.")]
    success: float | None = None
    human_success: Annotated[float | None, Field(description="By people's verdicts alone.")] = None
    cost: float | None = None
    tokens: float | None = None
    latency_ms: float | None = None
    wrong_turns: Annotated[
        float | None,
        Field(description="The part of the handoffs among specialists that went to the wrong one."),
    ] = None


class Lift(Answer):
    namespace: str
    share: float
    success_value: float | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    ended: Annotated[
        bool | None,
        Field(
            description="There is no control group any more, so the figures are those of `since` to `until`."
        ),
    ] = None
    routed: Group
    control: Group
    success: Interval | None = None
    human_success: Interval | None = None
    cost: Interval | None = None
    tokens: Interval | None = None
    latency_ms: Interval | None = None
    wrong_turns: Interval | None = None
    net: Annotated[
        Interval | None,
        Field(
            description="Success, less cost over `success_value`. The verdict rests on it, or on `success` without it."
        ),
    ] = None
    verdict: str
    sessions_needed: Annotated[
        int | None, Field(description="About how many more would settle an undecided verdict.")
    ] = None
    warnings: list[str] | None = None
    summary: Annotated[str, Field(description="The conclusion in words.")]


class Retraction(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    ids: Annotated[list[Name] | None, Field(description="Ids of outcomes.", max_length=500)] = None
    agent: OptionalName | None = None
    since: AwareDatetime | None = None
    until: Annotated[
        AwareDatetime | None, Field(description="Now if left out. Both ends are included.")
    ] = None
    source: Annotated[str | None, Field(description="Only this source's verdicts.")] = None
    dry_run: Annotated[
        bool | None, Field(description="Say what would be taken back, and take nothing.")
    ] = None


class Retracted(Answer):
    retracted: Annotated[int, Field(description="The outcomes that this request took back.")]
    applied: Annotated[bool, Field(description="Beliefs already show it. If not they soon will.")]
    successes: Annotated[dict[str, int] | None, Field(description="By source.")] = None
    failures: Annotated[dict[str, int] | None, Field(description="By source.")] = None


class Reset(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    agent: OptionalName | None = None
    all: Annotated[bool | None, Field(description="Every agent in the namespace.")] = None


class TeamRequest(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    task: Annotated[Task | None, Field(description="Its `text` is required.")] = None
    backbone: Annotated[
        Name | None,
        Field(
            description="The model that will play the roles, as agents and fingerprints name it."
        ),
    ] = None
    success_value: Annotated[
        Amount | None,
        Field(
            description="What a success is worth, in money. At 0, costs count by their ratios. Beats the setting."
        ),
    ] = None
    attempts: Annotated[
        int | None,
        Field(
            description="How many attempts the caller will make at most. With more than one, the backbone goes alone first.",
            ge=0,
            le=10,
        ),
    ] = None
    after: Annotated[
        OptionalName | None,
        Field(
            description="The plan whose attempt failed. What its request said holds unless given. A null `formation` means stop."
        ),
    ] = None


class Role(Answer):
    name: str
    activation: Annotated[float, Field(ge=0.0, le=1.0)]
    agent: Annotated[
        str | None,
        Field(
            description="The router's pick among the agents declared with this backbone, or null. One agent may get several roles."
        ),
    ]
    prompt: Annotated[str, Field(description="The role's system message.")]


class Edge(Answer):
    from_: Annotated[str, Field(alias="from")]
    to: Annotated[str, Field(description="The role that hears `from`.")]
    probability: Annotated[float, Field(ge=0.0, le=1.0)]


class HealthFleet(Answer):
    lag_seconds: Annotated[
        float,
        Field(
            description="For how long it may have missed what they learned. It is 0 when in step."
        ),
    ]
    unread_messages: Annotated[
        int, Field(description="Messages in the fleet's stream that it has yet to read.")
    ]
    unsent_events: Annotated[
        int, Field(description="Events on its disk that are not known to be in the stream.")
    ]
    waiting_outcomes: Annotated[
        int, Field(description="Outcomes that wait for their decision to arrive.")
    ]


class Health(Answer):
    status: str
    problems: Annotated[
        dict[str, str] | None, Field(description="What is wrong with each broken part.")
    ] = None
    fleet: Annotated[
        HealthFleet | None,
        Field(description="With `--fleet`, how far the sidecar is from the others."),
    ] = None


class Problem(Answer):
    type: str
    title: str
    status: int
    code: Annotated[str, Field(description="Stable. docs/reference/api.md lists them.")]
    detail: Annotated[str, Field(description="Names the field and the remedy.")]


class ExportTracesRequest(Answer):
    pass


class ExportTracesResponse(Answer):
    model_config = ConfigDict(
        extra="allow",
    )


class ResetResponse(Answer):
    cells: Annotated[int, Field(description="How many were forgotten.")]


class ImportLearningResponseNamespace(Answer):
    name: str
    agents: Annotated[int, Field(description="Those in the registry.")]
    cells: int


class ImportLearningResponse(Answer):
    namespaces: list[ImportLearningResponseNamespace]


class GetDashboardSettingsResponse(Answer):
    jaeger_url: Annotated[str, Field(description="Where Jaeger's UI is, or empty.")]


class Steps(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    session: Name
    specialists: Annotated[
        list[Name] | None,
        Field(description="Those whom the first agent can reach.", max_length=1000),
    ] = None
    steps: Annotated[list[ConversationStep], Field(max_length=10000, min_length=1)]
    taught: Annotated[
        bool | None,
        Field(
            description="The steps come from a recording and have ids. They are remembered past the retention, and refused while learning is off."
        ),
    ] = None
    sent_at: Annotated[
        str | None,
        Field(
            description="The sender's clock as it sends, in RFC 3339, by which the steps' times are corrected."
        ),
    ] = None


class TraceStatus(Answer):
    spans: int
    rejected: int
    read: Annotated[int, Field(description="The traces that gave steps.")]
    waiting: int
    notes: list[TraceNote]


class Reviewed(Answer):
    agent: Annotated[str | None, Field(description="Null means that the request was nobody's job.")]
    time: AwareDatetime
    found: Annotated[
        Finding | None,
        Field(description="The wrong turn that the sidecar sees there without any review."),
    ] = None


class Decision(Choice):
    id: Annotated[str | None, Field(description="Missing only after a dry run.")] = None
    namespace: str
    time: AwareDatetime
    agent: Annotated[
        str | None, Field(description='Who should take the task. Null means "you choose".')
    ]
    delegated: Annotated[bool, Field(description="The answer is an agent other than `from`.")]
    reason: Reason
    changed_by: Annotated[
        list[str] | None,
        Field(description="The factors without which the sidecar would have picked another agent."),
    ] = None
    skill: str
    context: Context
    policy: str
    mode: Mode
    group: Annotated[
        str | None,
        Field(description="The control group gets `proposed`. There is no group in shadow mode."),
    ] = None
    propensity: Annotated[
        float, Field(description="The probability that this was the answer.", ge=0.0, le=1.0)
    ]
    trace_id: Annotated[
        str | None,
        Field(description="Present when tracing is on or the caller sent a `traceparent`."),
    ] = None
    recommended: Annotated[
        str | None, Field(description="The sidecar's own pick where it does not act.")
    ] = None
    recommended_reason: Reason | None = None
    from_: Annotated[str | None, Field(alias="from")] = None
    proposed: str | None = None
    session: str | None = None
    success_value: float | None = None
    tag: Tag
    degraded: Annotated[
        bool | None, Field(description="The tagger failed and the tag is a guess.")
    ] = None
    loop: Annotated[
        bool | None,
        Field(
            description="This session has had the same holder and agent for the same text before."
        ),
    ] = None
    explore: Annotated[
        bool | None, Field(description="False if the handoff ruled out exploring.")
    ] = None
    from_registry: Annotated[bool | None, Field(description="The handoff named no candidates.")] = (
        None
    )
    previous: str | None = None
    specialists: list[str] | None = None
    resumed: Annotated[
        bool | None,
        Field(description="This is an earlier decision, whose job goes on with `agent`."),
    ] = None
    resumed_text: Annotated[
        str | None, Field(description="The stored text of the task that is resumed.")
    ] = None
    triage: Triage | None = None
    attempts: int | None = None
    after: str | None = None
    failed: Annotated[
        list[str] | None, Field(description="Who has failed on the task so far, in order.")
    ] = None
    plan: Annotated[
        list[Step] | None, Field(description="The attempts that are planned, from `agent` on.")
    ] = None
    fallback: Annotated[
        str | None, Field(description="The agent whose answer should stand if no attempt passes.")
    ] = None
    candidates: Annotated[
        list[Candidate], Field(description="The eligible agents, the best score first.")
    ]
    ineligible: list[Ineligible] | None = None


class TriageActivity(Answer):
    total: TriageCounts
    recent: TriageCounts


class Result(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    text: str | None = None
    files: Annotated[
        dict[str, str] | None,
        Field(
            description="Contents by relative path, with `/` between folders and no `..`.",
            max_length=1000,
        ),
    ] = None
    transcript: Annotated[
        list[Message | None] | None, Field(description="The conversation that led to the result.")
    ] = None
    metadata: Annotated[
        dict[str, Any] | None, Field(description="The judge sees it as the task's metadata.")
    ] = None


class DelegationSubtask(Decision):
    text: str


class Delegation(Answer):
    entry: Decision
    subtasks: Annotated[
        list[DelegationSubtask],
        Field(description="In order. A task that does not split is its own one subtask."),
    ]
    degraded: Annotated[
        bool | None,
        Field(description="The tagger failed to split the task, so the default rules did."),
    ] = None
    trace_id: str | None = None


class Credit(Finding):
    agent: str
    skill: str
    context: Context
    learned: bool
    before: Estimate
    after: Estimate


class Record(Decision):
    text: Annotated[
        str | None,
        Field(description="The first and last 512 bytes of the task unless `store_text` is off."),
    ] = None
    judging: Judging | None = None
    state: Annotated[str | None, Field(description="How far the job has got.")] = None
    cost: Annotated[float | None, Field(description="What the job has cost so far.")] = None
    tokens: float | None = None
    version: Annotated[
        str | None, Field(description="The hash of the instructions by which `from` chose.")
    ] = None
    reviewable: Annotated[
        bool | None, Field(description="It was a choice among specialists that began a job.")
    ] = None
    review: Reviewed | None = None
    latency_ms: float | None = None
    outcomes: list[Report]
    next_attempt: Annotated[
        str | None,
        Field(description="The decision whose `after` names this one. Left out of a list."),
    ] = None
    explanation: Annotated[
        list[str] | None, Field(description="Plain sentences for people. Left out of a list.")
    ] = None


class RequestGroup(Answer):
    phrase: Annotated[
        str | None,
        Field(
            description="It marks these requests, and the better agent's description lacks it. The last group may have none."
        ),
    ] = None
    requests: int
    examples: Annotated[list[Example], Field(description="The latest 20.")]


class Detour(Answer):
    from_: Annotated[str, Field(alias="from")]
    agent: str
    better_agent: str | None = None
    count: int
    wasted_cost: float | None = None
    wasted_tokens: float | None = None
    wasted_ms: float | None = None
    examples: list[Example]


class Escalation(Answer):
    first: Work
    later: Work


class Judges(Answer):
    judges: Annotated[list[Agreement], Field(description="In order of name.")]
    partial: Annotated[
        bool, Field(description="There are older outcomes than those that were read.")
    ]


class DecisionPage(Answer):
    decisions: list[Record]
    next_cursor: str | None = None


class AgentEstimate(Estimate):
    agent: str
    cost: Annotated[
        float | None,
        Field(description="What its tasks of this skill cost, or else what it declares."),
    ] = None
    tokens: Annotated[float | None, Field(description="What its tasks of this skill take.")] = None
    disabled: bool | None = None
    last_change: Change | None = None


class MatrixColumn(Answer):
    skill: str
    context: Context
    agents: Annotated[
        list[AgentEstimate],
        Field(description="Those with an outcome here, the highest mean first."),
    ]


class Matrix(Answer):
    skills: Annotated[
        list[str], Field(description="The namespace's skills, the busiest first, up to 256.")
    ]
    contexts: Annotated[int, Field(description="How many match the query, shown or not.")]
    columns: list[MatrixColumn]


class CellHistory(Belief):
    cost: Annotated[
        float | None,
        Field(description="What its tasks of this skill cost, or else what it declares."),
    ] = None
    tokens: Annotated[float | None, Field(description="What its tasks of this skill take.")] = None
    disabled: bool | None = None
    changes: Annotated[list[Change], Field(description="The latest 8, the oldest first.")]
    rivals: Annotated[
        list[AgentEstimate],
        Field(
            description="The other agents with an outcome in this skill and context, the highest mean first."
        ),
    ]
    runs: Annotated[
        list[CellHistoryRun],
        Field(
            description="The cell's outcomes in up to 24 stretches, the oldest first. Kept for a namespace's first 20,000 cells."
        ),
    ]


class Activity(Work):
    triage: TriageActivity | None = None
    escalation: Escalation | None = None
    spending: Annotated[
        ActivitySpending | None,
        Field(description="The latest 1,000 to 2,000 tasks under the budget, once one has a cost."),
    ] = None
    agents: Annotated[list[ActivityAgent], Field(description="The busiest first.")]
    step_seconds: float
    periods: Annotated[list[ActivityPeriod], Field(description="In order, without gaps.")]
    changes: Annotated[
        list[ActivityChange],
        Field(
            description="The latest 50 in these periods, the oldest first, with one for each skill in which a change shows."
        ),
    ]
    shadow: Annotated[
        ActivityShadow | None,
        Field(
            description="All scored work that had a choice of agents in shadow mode, if there is any."
        ),
    ] = None


Agent3 = TypeAliasType(
    "Agent3",
    Annotated[
        list[Claim] | None,
        Field(
            description="The agent's own guess at its chance of success: one number, numbers by skill, or\nclaims about skills and contexts. The claim with most labels applies.\n",
            max_length=256,
        ),
    ],
)


class Agent(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    name: Annotated[
        OptionalName | None, Field(description="In a request it must match the path.")
    ] = None
    skills: Annotated[
        list[Name] | None, Field(description="`*` declares them all.", max_length=256)
    ] = None
    description: Annotated[str | None, Field(max_length=16384)] = None
    confidence: Annotated[
        Agent1 | dict[str, AgentConfidenceAdditionalProperty] | Agent3 | None,
        Field(
            description="The agent's own guess at its chance of success: one number, numbers by skill, or\nclaims about skills and contexts. The claim with most labels applies.\n"
        ),
    ] = None
    cost: Annotated[
        float | None, Field(description="The cost of a task until outcomes tell.", ge=0.0)
    ] = None
    backbone: Annotated[
        str | None, Field(description="The model behind the agent.", max_length=256)
    ] = None
    revision: Annotated[
        str | None,
        Field(description="Change it when the agent's prompt or model changes.", max_length=256),
    ] = None
    disabled: bool | None = None
    unavailable_until: Annotated[
        AwareDatetime | None,
        Field(description="The end of a current outage. Ignored in a request."),
    ] = None


class Namespace(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    name: Annotated[
        OptionalName | None, Field(description="In a request it must match the path.")
    ] = None
    mode: Mode | None = None
    learning: Annotated[
        bool | None, Field(description="While false outcomes are recorded but never learned from.")
    ] = None
    share: Annotated[
        float | None,
        Field(
            description="The part of the sessions that is routed, 1 by default. The rest is the control group.",
            ge=0.0,
            le=1.0,
        ),
    ] = None
    budget: Budget | None = None
    guard: Annotated[
        bool | None,
        Field(
            description="Go to shadow mode if the routed group is surely worse. It is on by default."
        ),
    ] = None
    guard_reason: Annotated[
        str | None, Field(description="Why the guard did so. A request's is ignored.")
    ] = None


class Team(Answer):
    id: str
    namespace: str
    time: AwareDatetime
    backbone: str
    skill: str
    context: Context
    method: Annotated[str, Field(description="docs/guides/teams.md explains each.")]
    reason: Annotated[str | None, Field(description="Why the heuristic was used.")] = None
    formation: Annotated[
        str | None,
        Field(
            description="Null means stop, and answers only a request with `after`. A stop has no roles, is not kept, and takes no outcome."
        ),
    ] = None
    formation_reason: str | None = None
    planned_formation: Annotated[
        str | None, Field(description="What the method alone would have chosen.")
    ] = None
    candidates: Annotated[
        list[Candidate] | None,
        Field(
            description="What has been learned of each formation that has not failed. `agent` is `solo` or `team`."
        ),
    ] = None
    success_value: float | None = None
    attempt: Annotated[
        int | None, Field(description="Which attempt at the task this is, from 1.", ge=1)
    ] = None
    attempts: int | None = None
    after: str | None = None
    failed: Annotated[
        list[str] | None, Field(description="The formations that have failed on the task.")
    ] = None
    predicted_success: Annotated[
        float,
        Field(description="The chance that the backbone would succeed alone.", ge=0.0, le=1.0),
    ]
    rounds: Annotated[
        int, Field(description="How many times the roles speak. The last role speaks once.", ge=1)
    ]
    roles: Annotated[
        list[Role],
        Field(
            description="The active roles in speaking order. Only a stop has none. The last one answers, and every other has a path to it."
        ),
    ]
    edges: Annotated[
        list[Edge],
        Field(description="Each goes from an earlier role to a later one, so there is no cycle."),
    ]
    trace_id: str | None = None


class TeamRecord(Team):
    text: Annotated[
        str | None,
        Field(description="The first and last 512 bytes of the task unless `store_text` is off."),
    ] = None
    outcomes: list[Report]


class TeamPage(Answer):
    teams: list[TeamRecord]
    next_cursor: str | None = None


class ListAgentsResponse(Answer):
    agents: list[Agent]


class ListNamespacesResponse(Answer):
    namespaces: list[Namespace]


class Outcome(Answer):
    model_config = ConfigDict(
        extra="forbid",
    )
    namespace: OptionalName | None = None
    id: Annotated[
        OptionalName | None,
        Field(description="Guards against repeats, and names the outcome in a retraction."),
    ] = None
    decision_id: OptionalName | None = None
    decision_ids: Annotated[
        list[Name] | None,
        Field(
            description="One verdict on a whole run. It counts once for each agent and cell. Its cost and\nlatency are kept only if one agent did all of it, as a share for each decision.\nJobs that are closed to it are passed over.\n",
            max_length=500,
            min_length=1,
        ),
    ] = None
    session: Annotated[
        OptionalName | None,
        Field(
            description="One verdict on a conversation. It goes to the jobs in which an agent worked, and follows the reading if later steps change that."
        ),
    ] = None
    trace_id: Annotated[
        str | None,
        Field(
            description="As `session`, for the decisions in a trace.",
            pattern="^([0-9a-fA-F]{32})?$",
        ),
    ] = None
    specialists: Annotated[
        list[Name] | None,
        Field(
            description="With `task`, and a success or the status `finished`, it teaches triage that of these `agent` resolved the request.",
            max_length=1000,
        ),
    ] = None
    proposed: Annotated[
        OptionalName | None,
        Field(description="With `specialists`, what the framework's triage chose."),
    ] = None
    source: Source | None = None
    revision: Annotated[
        OptionalName | None,
        Field(
            description="The agent's revision, in an outcome that stands alone. By default, the one registered at `occurred_at`."
        ),
    ] = None
    agent: Annotated[
        OptionalName | None,
        Field(description="The candidate that really did the work. Required after a null answer."),
    ] = None
    task: Task | None = None
    from_: Annotated[
        OptionalName | None,
        Field(alias="from", description="The observer of an outcome that stands alone."),
    ] = None
    success: bool | None = None
    score: Annotated[float | None, Field(ge=0.0, le=1.0)] = None
    status: Status | None = None
    cost: Annotated[
        Amount | None,
        Field(description="Money. It is never added to tokens, or compared with them."),
    ] = None
    tokens: Amount | None = None
    latency_ms: Amount | None = None
    occurred_at: Annotated[AwareDatetime | None, Field(description="Dates a late report.")] = None
    result: Result | None = None
    judge: Annotated[
        OptionalName | None,
        Field(
            description="One of the configured judges. It may be left out if there is only one, or one named after the skill."
        ),
    ] = None
    wait: Annotated[
        bool | None, Field(description="Answer with the judge's verdict instead of 202.")
    ] = None


class Receipt(Answer):
    id: str
    duplicate: Annotated[bool, Field(description="All of it had been reported before.")]
    pending: Annotated[
        bool | None, Field(description="The outcome waits for its judge or for its decision.")
    ] = None
    detail: Annotated[str | None, Field(description="The judge's reason for the score.")] = None
    score: float | None = None
    status: Status | None = None
    credits: Annotated[
        list[Credit], Field(description="One for each agent and cell that the outcome is new to.")
    ]


class Routes(Answer):
    routes: Annotated[list[Route], Field(description="The commonest first.")]
    detours: Annotated[list[Detour], Field(description="The commonest first.")]
    requests: Annotated[int, Field(description="The users' messages that began a job.")]
    unresolved: Annotated[int, Field(description="Those that nobody resolved.")]
    reviews: ReviewCounts
    versions: Annotated[list[Version], Field(description="The oldest first.")]
    decisions: Annotated[int, Field(description="How many were read, the newest first.")]
    partial: Annotated[bool, Field(description="There are older ones.")]


class Confusion(Answer):
    description: Annotated[str | None, Field(description="That of `agent`.")] = None
    better_description: str | None = None
    requests: int
    groups: Annotated[list[RequestGroup], Field(description="Those of the latest 500 requests.")]
