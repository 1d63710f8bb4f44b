package contract

import "cmp"

// Record is a past decision with what became of it.
type Record struct {
	Decision
	// Text is the start and the end of the task's text, if the store keeps it.
	Text     string   `json:"text,omitempty"`
	Outcomes []Report `json:"outcomes"`
	Judging  *Judging `json:"judging,omitempty"`
	State    JobState `json:"state"`
	// Cost, Tokens and LatencyMS are the job's, as far as they have been reported.
	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
	// Version identifies the instructions by which From chose.
	Version string `json:"version,omitempty"`
	// Reviewable says that the decision was a choice among specialists that began a job.
	Reviewable bool      `json:"reviewable,omitempty"`
	Review     *Reviewed `json:"review,omitempty"`
	// NextAttempt is the decision whose After names this one. It is left out of a
	// list, and so is Explanation.
	NextAttempt string   `json:"next_attempt,omitempty"`
	Explanation []string `json:"explanation,omitempty"`
}

// JobState is how far the work under a decision has got.
type JobState string

// The states of a job.
const (
	JobOpen     JobState = "open"
	JobFinished JobState = "finished"
	JobPassed   JobState = "passed"
	// JobClosed: it has a verdict, or was cancelled.
	JobClosed JobState = "closed"
)

// DecisionQuery selects a page of decisions, the newest first.
type DecisionQuery struct {
	Namespace   string  `form:"namespace"`
	Agent       string  `form:"agent"`
	From        string  `form:"from"`
	BetterAgent string  `form:"better_agent"`
	Skill       string  `form:"skill"`
	Session     string  `form:"session"`
	Verdict     Verdict `form:"verdict"`
	Cause       Cause   `form:"cause"`
	TraceID     string  `form:"trace_id"`
	Since       Time    `form:"since"`
	Until       Time    `form:"until"`
	Retracted   bool    `form:"retracted"`
	// Redirected selects those where learned triage overruled the framework's, and
	// Failed those with a score below the pass mark.
	Redirected bool   `form:"redirected"`
	Failed     bool   `form:"failed"`
	Reviewed   *bool  `form:"reviewed"`
	Limit      int    `form:"limit"`
	Cursor     string `form:"cursor"`
}

// Validate returns the first problem with the query.
func (q DecisionQuery) Validate() error {
	return cmp.Or(
		checkOptional("namespace", q.Namespace),
		checkOptional("agent", q.Agent),
		checkOptional("from", q.From),
		checkOptional("better_agent", q.BetterAgent),
		checkOptional("skill", q.Skill),
		checkOptional("session", q.Session),
		checkOptional("cursor", q.Cursor),
		q.Verdict.check(),
		q.Cause.check(),
		checkTraceID(q.TraceID),
		q.Since.check("since"),
		q.Until.check("until"),
		checkPage(q.Limit),
	)
}

// DecisionPage answers a DecisionQuery. There may be more while Next is set,
// even after a short page.
type DecisionPage struct {
	Decisions []Record `json:"decisions"`
	Next      string   `json:"next_cursor,omitempty"`
}
