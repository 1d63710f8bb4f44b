# Code generated from api/openapi.yaml by adapters/generate_answers.py. DO NOT EDIT.
"""The sidecar's answers. Each is a dict whose fields are also typed attributes."""

from typing import Any, Literal  # noqa: F401, RUF100

from cadmas._answer import Answer


class Tag(Answer):
    source: str
    # The tagger's rules that fired.
    rules: list[str] | None
    confidence: float | None


# The sidecar's opinion of whose job the request is.
class Triage(Answer):
    agent: str
    # The chance that `agent` is right, if any of the specialists is.
    confidence: float
    # The opinion is one to act on. With a proposal, only another agent can be sure.
    sure: bool
    # The least confidence at which it could be.
    threshold: float
    # The words that counted most.
    words: list[str] | None
    # Where the sidecar only watches, the agent that it would have been sure of with no proposal.
    without_call: str | None


class Step(Answer):
    agent: str
    # Its chance of success if the attempts before it fail.
    chance: float
    cost: float | None


class Candidate(Answer):
    agent: str
    mean: float
    stddev: float
    score: float
    observations: int
    # The expected cost of the task.
    cost: float | None


class Ineligible(Answer):
    agent: str
    reason: str


class Decision(Answer):
    # Missing only after a dry run.
    id: str | None
    namespace: str
    time: str
    # Who should take the task. Null means "you choose".
    agent: str | None
    # The answer is an agent other than `from`.
    delegated: bool
    reason: str
    # The factors without which the sidecar would have picked another agent.
    changed_by: list[str] | None
    skill: str
    context: dict[str, str | bool | float]
    policy: str
    mode: Literal["live", "shadow"]
    # The control group gets `proposed`. There is no group in shadow mode.
    group: str | None
    # The probability that this was the answer.
    propensity: float
    # Present when tracing is on or the caller sent a `traceparent`.
    trace_id: str | None
    # The sidecar's own pick where it does not act.
    recommended: str | None
    recommended_reason: str | None
    from_: str | None
    proposed: str | None
    session: str | None
    success_value: float | None
    tag: Tag
    # The tagger failed and the tag is a guess.
    degraded: bool | None
    # This session has had the same holder and agent for the same text before.
    loop: bool | None
    previous: str | None
    specialists: list[str] | None
    # This is an earlier decision, whose job goes on with `agent`.
    resumed: bool | None
    # The stored text of the task that is resumed.
    resumed_text: str | None
    triage: Triage | None
    attempts: int | None
    after: str | None
    # Who has failed on the task so far, in order.
    failed: list[str] | None
    # The attempts that are planned, from `agent` on.
    plan: list[Step] | None
    # The agent whose answer should stand if no attempt passes.
    fallback: str | None
    # The eligible agents, the best score first.
    candidates: list[Candidate]
    ineligible: list[Ineligible] | None


class Finding(Answer):
    verdict: str
    cause: str | None
    better_agent: str | None
    # How sure the evidence is that `better_agent` was clearly better.
    probability: float | None
    # Something that came to light later led to this verdict.
    hindsight: bool | None
    # Who did the work after a detour.
    resolver: str | None
    # What the jobs on a detour cost.
    wasted_cost: float | None
    # How long they took.
    wasted_ms: float | None


class Report(Finding):
    id: str
    time: str
    agent: str | None
    score: float | None
    status: Literal["unavailable", "cancelled", "declined", "working", "finished", "passed"] | None
    cost: float | None
    latency_ms: float | None
    learned: bool
    retracted: bool | None
    source: str | None
    # A higher source gave a verdict too, which counts instead.
    replaced: bool | None


class StandaloneOutcome(Report):
    skill: str
    context: dict[str, str | bool | float]


class OutcomePage(Answer):
    outcomes: list[StandaloneOutcome]
    next_cursor: str | None


class Estimate(Answer):
    alpha: float
    beta: float
    mean: float
    stddev: float
    # The plain count of this cell's scored outcomes, never discounted or borrowed.
    observations: int


class Credit(Finding):
    agent: str
    skill: str
    context: dict[str, str | bool | float]
    learned: bool
    before: Estimate
    after: Estimate


class Receipt(Answer):
    id: str
    # All of it had been reported before.
    duplicate: bool
    # The outcome waits for its judge or for its decision.
    pending: bool | None
    # The judge's reason for the score.
    detail: str | None
    score: float | None
    status: Literal["unavailable", "cancelled", "declined", "working", "finished", "passed"] | None
    # One for each agent and cell that the outcome is new to.
    credits: list[Credit]


class DelegationSubtask(Decision):
    text: str


class Delegation(Answer):
    entry: Decision
    # In order. A task that does not split is its own one subtask.
    subtasks: list[DelegationSubtask]
    # The tagger failed to split the task, so the default rules did.
    degraded: bool | None
    trace_id: str | None


class Retracted(Answer):
    # The outcomes that this request took back.
    retracted: int
    # Beliefs already show it. If not they soon will.
    applied: bool


class ResetAnswer(Answer):
    # How many were forgotten.
    cells: int


class ImportLearningAnswerNamespace(Answer):
    name: str
    # Those in the registry.
    agents: int
    cells: int


class ImportLearningAnswer(Answer):
    namespaces: list[ImportLearningAnswerNamespace]


class Claim(Answer):
    skill: str | None
    context: dict[str, str | bool | float] | None
    value: float


class Agent(Answer):
    namespace: str | None
    # In a request it must match the path.
    name: str | None
    # `*` declares them all.
    skills: list[str] | None
    description: str | None
    # The agent's own guess at its chance of success: one number, numbers by skill, or claims about
    # skills and contexts. The claim with most labels applies.
    confidence: float | dict[str, float] | list[Claim] | None
    # The cost of a task until outcomes tell.
    cost: float | None
    # The model behind the agent.
    backbone: str | None
    # Change it when the agent's prompt or model changes.
    revision: str | None
    disabled: bool | None
    # The end of a current outage. Ignored in a request.
    unavailable_until: str | None


class ListAgentsAnswer(Answer):
    agents: list[Agent]


class Budget(Answer):
    # The mean cost that a routed task may have, all its attempts together. 0 removes the budget.
    per_task: float | None


class Namespace(Answer):
    # In a request it must match the path.
    name: str | None
    mode: Literal["live", "shadow"] | None
    # While false outcomes are recorded but never learned from.
    learning: bool | None
    # The part of the sessions that is routed, 1 by default. The rest is the control group.
    share: float | None
    budget: Budget | None
    # Go to shadow mode if the routed group is surely worse. It is on by default.
    guard: bool | None
    # Why the guard did so. A request's is ignored.
    guard_reason: str | None


class ListNamespacesAnswer(Answer):
    namespaces: list[Namespace]


class Belief(Estimate):
    agent: str
    skill: str
    context: dict[str, str | bool | float]


class BeliefPage(Answer):
    beliefs: list[Belief]
    next_cursor: str | None


class Change(Answer):
    # When it was detected.
    time: str
    # Whether the agent became better.
    rose: bool
    # About how many of the cell's outcomes it took to notice.
    outcomes: int


class AgentEstimate(Estimate):
    agent: str
    # What a task of this skill is expected to cost.
    cost: float | None
    disabled: bool | None
    last_change: Change | None


class MatrixColumn(Answer):
    skill: str
    context: dict[str, str | bool | float]
    # Those with an outcome here, the highest mean first.
    agents: list[AgentEstimate]


class Matrix(Answer):
    # The namespace's skills, the busiest first, up to 256.
    skills: list[str]
    # How many match the query, shown or not.
    contexts: int
    columns: list[MatrixColumn]


class CellHistoryRun(Answer):
    first: str
    last: str
    outcomes: int
    # The mean score.
    success: float


class CellHistory(Belief):
    # What a task of this skill is expected to cost.
    cost: float | None
    disabled: bool | None
    # The latest 8, the oldest first.
    changes: list[Change]
    # The other agents with an outcome in this skill and context, the highest mean first.
    rivals: list[AgentEstimate]
    # The cell's outcomes in up to 24 stretches, the oldest first. Kept for a namespace's first
    # 20,000 cells.
    runs: list[CellHistoryRun]


class Work(Answer):
    # Those with a score.
    outcomes: int
    misdelegations: int
    # The mean score.
    success: float | None
    # The mean of the costs that were reported.
    cost: float | None


class TriageCounts(Answer):
    requests: int
    # Those for which the framework's triage was called.
    called: int
    # Of those, the ones that it got wrong.
    triage_wrong: int
    # Of the same, the ones for which the sidecar's answer was wrong, or would have been.
    sidecar_wrong: int
    # Those that the sidecar routed without a call.
    saved: int
    # Of those, the ones that it got wrong.
    saved_wrong: int
    # Calls that it would have saved, had it been asked first.
    savable: int


# The requests whose resolver is known. The recent ones are the last 250 to 500.
class TriageActivity(Answer):
    total: TriageCounts
    recent: TriageCounts


# The tasks that were allowed several attempts, since the namespace began or was reset. Costs
# include the judge's.
class Escalation(Answer):
    first: Work
    later: Work


class ActivityAgent(Work):
    agent: str


class ActivityPeriod(Work):
    start: str
    # The outcomes of each of the first 8 `agents`.
    by_agent: list[int]


class ActivityChange(Change):
    agent: str
    skill: str
    context: dict[str, str | bool | float]
    # How many of the agent's cells it applies to.
    cells: int


class Advice(Answer):
    # Outcomes of work that the sidecar would have given to another agent.
    disagreed: int
    # Those of them for which it picked an agent with no outcome in that context.
    untried: int
    # An estimate: the further successes that it expected, by its beliefs at each decision.
    gain: float


# A difference, and the range in which the true one lies.
class Interval(Answer):
    difference: float
    low: float
    high: float


class ActivityShadowDisagreement(Advice):
    agent: str
    skill: str
    context: dict[str, str | bool | float]
    recommended: str


# All scored work that was ever decided in shadow mode, if there is any.
class ActivityShadow(Advice):
    outcomes: int
    # What its picks would have added to a task's chance, by today's evidence.
    success: Interval | None
    # What they would have added to a task's cost.
    cost_difference: float | None
    # Why there is no such figure, and what to do.
    no_evidence: str | None
    # Those for which the sidecar would have explored another agent. The other figures take its best
    # bet instead.
    explore: int
    # The 20 with the largest gain.
    disagreements: list[ActivityShadowDisagreement]


class Activity(Work):
    # Sentences about how the namespace is used.
    warnings: list[str] | None
    triage: TriageActivity | None
    escalation: Escalation | None
    # What has been spent beyond the budget and not yet saved again, in tasks' budgets. It is
    # negative for a saving, and left out without a budget.
    overspend: float | None
    # The busiest first.
    agents: list[ActivityAgent]
    step_seconds: float
    # In order, without gaps.
    periods: list[ActivityPeriod]
    # The latest 50 in these periods, the oldest first, each with the cell in which it was noticed.
    changes: list[ActivityChange]
    # All scored work that was ever decided in shadow mode, if there is any.
    shadow: ActivityShadow | None


# One group's means, in which each session counts once. Cost and latency are for a request, with its
# detours and attempts.
class Group(Answer):
    sessions: int
    # The sessions that have a score.
    scored: int
    success: float | None
    # By people's verdicts alone.
    human_success: float | None
    cost: float | None
    latency_ms: float | None
    # The part of the handoffs among specialists that went to the wrong one.
    wrong_turns: float | None


# The routed group less the control group. The intervals hold however often one looks. One that the
# data cannot yet give is left out.
class Lift(Answer):
    namespace: str
    share: float
    success_value: float | None
    since: str | None
    until: str | None
    routed: Group
    control: Group
    success: Interval | None
    human_success: Interval | None
    cost: Interval | None
    latency_ms: Interval | None
    wrong_turns: Interval | None
    # Success, less cost over `success_value`. The verdict rests on it, or on `success` without it.
    net: Interval | None
    verdict: str
    # About how many more would settle an undecided verdict.
    sessions_needed: int | None
    warnings: list[str] | None
    # The verdict in one sentence.
    summary: str


class Route(Answer):
    from_: str
    agent: str
    handoffs: int
    # The handoffs that were wrong turns.
    detours: int


class Example(Answer):
    # The decision that took the wrong turn.
    id: str
    session: str | None
    text: str | None


class Detour(Answer):
    from_: str
    agent: str
    better_agent: str | None
    count: int
    wasted_cost: float | None
    wasted_ms: float | None
    examples: list[Example]


class Routes(Answer):
    # The 200 commonest.
    routes: list[Route]
    # The 200 commonest.
    detours: list[Detour]
    # How many were read, the newest first.
    decisions: int
    # There are older ones.
    partial: bool


class Agreement(Answer):
    judge: str
    # Its verdicts on jobs that a person rated too.
    compared: int
    # Both passed the work, or both failed it.
    agreed: int
    # Only the judge passed it.
    too_lenient: int
    # Only the person passed it.
    too_strict: int


class Judges(Answer):
    # In order of name.
    judges: list[Agreement]
    # There are older outcomes than those that were read.
    partial: bool


# What became of the last result that was sent for a decision.
class Judging(Answer):
    judge: str
    state: str
    # The judge's reason, or its error.
    detail: str | None


class Record(Decision):
    # The first and last 512 bytes of the task unless `store_text` is off.
    text: str | None
    judging: Judging | None
    # How far the job has got.
    state: str | None
    # What the job has cost so far.
    cost: float | None
    latency_ms: float | None
    outcomes: list[Report]
    # The decision whose `after` names this one. Left out of a list.
    next_attempt: str | None
    # Plain sentences for people. Left out of a list.
    explanation: list[str] | None


class DecisionPage(Answer):
    decisions: list[Record]
    next_cursor: str | None


class Role(Answer):
    name: str
    activation: float
    # The router's pick among the agents declared with this backbone, or null. One agent may get
    # several roles.
    agent: str | None
    # The role's system message.
    prompt: str


class Edge(Answer):
    from_: str
    # The role that hears `from`.
    to: str
    probability: float


class Team(Answer):
    id: str
    namespace: str
    time: str
    backbone: str
    skill: str
    context: dict[str, str | bool | float]
    # docs/guides/teams.md explains each.
    method: str
    # Why the heuristic was used.
    reason: str | None
    # Null means stop, and answers only a request with `after`. A stop has no roles, is not kept,
    # and takes no outcome.
    formation: str | None
    formation_reason: str | None
    # What the method alone would have chosen.
    planned_formation: str | None
    # What has been learned of each formation that has not failed. `agent` is `solo` or `team`.
    candidates: list[Candidate] | None
    success_value: float | None
    # Which attempt at the task this is, from 1.
    attempt: int | None
    attempts: int | None
    after: str | None
    # The formations that have failed on the task.
    failed: list[str] | None
    # The chance that the backbone would succeed alone.
    predicted_success: float
    # How many times the roles speak. The last role speaks once.
    rounds: int
    # The active roles in speaking order. Only a stop has none. The last one answers, and every
    # other has a path to it.
    roles: list[Role]
    # Each goes from an earlier role to a later one, so there is no cycle.
    edges: list[Edge]
    trace_id: str | None


class TeamRecord(Team):
    # The first and last 512 bytes of the task unless `store_text` is off.
    text: str | None
    outcomes: list[Report]


class TeamPage(Answer):
    teams: list[TeamRecord]
    next_cursor: str | None


# With `--fleet`, how far the sidecar is from the others.
class HealthFleet(Answer):
    # For how long it may have missed what they learned. It is 0 when in step.
    lag_seconds: float
    # Messages in the fleet's stream that it has yet to read.
    unread_messages: int
    # Events on its disk that are not known to be in the stream.
    unsent_events: int
    # Outcomes that wait for their decision to arrive.
    waiting_outcomes: int


class Health(Answer):
    status: Literal["ok", "degraded"]
    # What is wrong with each broken part.
    problems: dict[str, str] | None
    # With `--fleet`, how far the sidecar is from the others.
    fleet: HealthFleet | None


class GetDashboardSettingsAnswer(Answer):
    # Where Jaeger's UI is, or empty.
    jaeger_url: str
