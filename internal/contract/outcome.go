package contract

import (
	"cmp"
	"encoding/hex"
	"slices"
	"time"
)

// Status is how work ended without a score, or how far it has got.
type Status string

// The statuses of an outcome.
const (
	Unavailable Status = "unavailable"
	Cancelled   Status = "cancelled"
	Declined    Status = "declined"

	// These are no verdicts, so one can still follow.
	Working  Status = "working"
	Finished Status = "finished"
	Passed   Status = "passed"
)

// Source is who gave a verdict.
type Source string

// The sources of a verdict. One that names none is a program's.
const (
	FromHuman   Source = "human"
	FromProgram Source = "program"
	FromJudge   Source = "judge"
	// FromSilence is the sidecar's own assumption, when nobody has complained.
	FromSilence Source = "silence"
)

// Outranks reports whether a verdict from this source replaces one from another.
func (s Source) Outranks(other Source) bool { return s.rank() > other.rank() }

func (s Source) rank() int {
	return slices.Index([]Source{FromSilence, FromJudge, FromProgram, FromHuman}, cmp.Or(s, FromProgram))
}

// Outcome says how work went.
type Outcome struct {
	Namespace   string   `json:"namespace,omitempty"`
	ID          string   `json:"id,omitempty"`
	DecisionID  string   `json:"decision_id,omitempty"`
	DecisionIDs []string `json:"decision_ids,omitzero"`
	Session     string   `json:"session,omitempty"`
	TraceID     string   `json:"trace_id,omitempty"`
	Agent       string   `json:"agent,omitempty"`
	// Task, From and Revision belong to an outcome that stands alone.
	Task     *Task  `json:"task,omitempty"`
	From     string `json:"from,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Specialists and Proposed make an outcome that stands alone teach triage that Agent resolved it.
	Specialists []string `json:"specialists,omitempty"`
	Proposed    string   `json:"proposed,omitempty"`

	Source     Source   `json:"source,omitempty"`
	Success    *bool    `json:"success,omitempty"`
	Score      *float64 `json:"score,omitempty"`
	Status     Status   `json:"status,omitempty"`
	OccurredAt Time     `json:"occurred_at,omitempty"`
	// Cost is money. It is never added to Tokens, or compared with them.
	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
	// Judge and Wait belong to a Result.
	Result *Result `json:"result,omitempty"`
	Judge  string  `json:"judge,omitempty"`
	Wait   bool    `json:"wait,omitempty"`
}

// Validate returns the first problem with the outcome.
func (o Outcome) Validate() error {
	return cmp.Or(
		o.checkSubject(),
		o.checkResult(),
		o.checkJudging(),
		checkOptional("namespace", o.Namespace),
		checkOptional("id", o.ID),
		checkOptional("decision_id", o.DecisionID),
		checkNames("decision_ids", o.DecisionIDs, MaxIDs),
		checkOptional("agent", o.Agent),
		checkOptional("from", o.From),
		checkOptional("session", o.Session),
		checkTraceID(o.TraceID),
		checkNames("specialists", o.Specialists, MaxAgents),
		checkOptional("proposed", o.Proposed),
		checkOptional("revision", o.Revision),
		checkRange("score", o.Score, 1),
		checkRange("cost", o.Cost, MaxAmount),
		checkRange("tokens", o.Tokens, MaxAmount),
		checkRange("latency_ms", o.LatencyMS, MaxAmount),
		o.OccurredAt.check("occurred_at"),
	)
}

func (o Outcome) checkSubject() error {
	switch {
	case count(o.DecisionID != "", o.DecisionIDs != nil, o.Session != "", o.TraceID != "", o.Task != nil) != 1:
		return InvalidField.Errorf("an outcome needs exactly one of decision_id, decision_ids, session, trace_id, or task with agent")
	case o.DecisionIDs != nil && len(o.DecisionIDs) == 0:
		return InvalidField.Errorf("decision_ids is empty; name at least one decision")
	case o.DecisionIDs != nil && o.Agent != "":
		return InvalidField.Errorf("agent cannot go with decision_ids; report that agent's work under its decision_id")
	case o.Task == nil && (o.From != "" || o.Revision != ""):
		return InvalidField.Errorf("from goes only with task, as does revision, since a decision knows both; leave it out")
	case (o.Proposed != "" || len(o.Specialists) > 0) && (o.Task == nil || !slices.Contains(o.Specialists, o.Agent)):
		return InvalidField.Errorf("specialists and proposed go only with task, and specialists must list the agent that resolved it")
	case o.Task == nil:
		return nil
	case o.Agent == "":
		return InvalidField.Errorf("agent is missing; an outcome without a decision must say who did the task")
	}
	return o.Task.check()
}

func (o Outcome) checkResult() error {
	verdicts := count(o.Success != nil, o.Score != nil, o.Status != "", o.Result != nil)
	switch {
	case verdicts > 1 || verdicts == 0 && o.Cost == nil && o.Tokens == nil && o.LatencyMS == nil:
		return InvalidField.Errorf("an outcome needs exactly one of success, score, status and result, unless it gives only cost, tokens or latency_ms")
	case !slices.Contains([]Status{"", Unavailable, Cancelled, Declined, Working, Finished, Passed}, o.Status):
		return InvalidField.Errorf("status is %.40q; use unavailable, cancelled or declined, or working, finished or passed, or send success or score instead", o.Status)
	case !slices.Contains([]Source{"", FromHuman, FromProgram, FromJudge}, o.Source):
		return InvalidField.Errorf("source is %.40q; use human, program or judge", o.Source)
	case o.Interim() && o.Task != nil && (o.Status != Finished || len(o.Specialists) == 0):
		return InvalidField.Errorf("an outcome that stands alone needs exactly one of success, score, status and result as its verdict; only a decision can wait for one")
	}
	return nil
}

// Interim reports whether the outcome is no verdict, only news of a job.
func (o Outcome) Interim() bool {
	return o.Success == nil && o.Score == nil && o.Result == nil && slices.Contains([]Status{"", Working, Finished, Passed}, o.Status)
}

func checkTraceID(id string) error {
	if raw, err := hex.DecodeString(id); id != "" && (err != nil || len(raw) != 16) {
		return InvalidField.Errorf("trace_id is %.40q; use the 32 hexadecimal digits of a trace's id", id)
	}
	return nil
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// Value returns the score to learn from, or nil if the outcome teaches nothing.
func (o Outcome) Value() *float64 {
	switch {
	case o.Success != nil && *o.Success:
		return new(1.0)
	case o.Success != nil, o.Status == Declined:
		return new(0.0)
	}
	return o.Score
}

// Receipt acknowledges an outcome that is on disk.
type Receipt struct {
	ID string `json:"id"`
	// Duplicate says that all of it had been reported before.
	Duplicate bool     `json:"duplicate"`
	Score     *float64 `json:"score,omitempty"`
	Status    Status   `json:"status,omitempty"`
	// Pending says that a result waits for its judge or, in a fleet, an outcome
	// for its decision. Detail gives the judge's reason once it has one.
	Pending bool   `json:"pending,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Credits has an entry for each agent and cell that the outcome is new to.
	Credits []Credit `json:"credits"`
}

// Credit is what an outcome meant for one agent in one cell.
type Credit struct {
	Agent   string `json:"agent"`
	Skill   string `json:"skill"`
	Context Labels `json:"context"`
	Learned bool   `json:"learned"`
	Finding
	Before Estimate `json:"before"`
	After  Estimate `json:"after"`
}

// Report is a stored outcome, as a decision's history shows it.
type Report struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Agent     string    `json:"agent,omitempty"`
	Score     *float64  `json:"score,omitempty"`
	Status    Status    `json:"status,omitempty"`
	Cost      *float64  `json:"cost,omitempty"`
	Tokens    *float64  `json:"tokens,omitempty"`
	LatencyMS *float64  `json:"latency_ms,omitempty"`
	Learned   bool      `json:"learned"`
	Retracted bool      `json:"retracted,omitempty"`
	Source    Source    `json:"source"`
	// Replaced says that a higher source gave a verdict too, which counts instead.
	Replaced bool `json:"replaced,omitempty"`
	Finding
}

// Decisions returns the decisions that the outcome names, in order and once each.
func (o Outcome) Decisions() []string {
	if o.DecisionID != "" {
		return []string{o.DecisionID}
	}
	return slices.Compact(slices.Sorted(slices.Values(o.DecisionIDs)))
}
