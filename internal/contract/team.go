package contract

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"cadmas/core"
)

// TeamNotFound is the problem of asking for a plan that is unknown or has expired.
var TeamNotFound = Code{"team_not_found", http.StatusNotFound}

// TeamRequest asks which roles should work on a task with one backbone.
type TeamRequest struct {
	Namespace    string   `json:"namespace,omitempty"`
	Task         *Task    `json:"task,omitempty"`
	Backbone     string   `json:"backbone,omitempty"`
	SuccessValue *float64 `json:"success_value,omitempty"`
	// Attempts is how many the caller will make at most, and After the plan whose
	// attempt failed. What that plan was asked holds unless it is given again.
	Attempts int    `json:"attempts,omitempty"`
	After    string `json:"after,omitempty"`
}

// Validate returns the first problem with the request.
func (r TeamRequest) Validate() error {
	switch {
	case r.Task == nil && r.After == "", r.Task != nil && strings.TrimSpace(r.Task.Text) == "":
		return InvalidField.Errorf(`task.text is missing; a team is planned from the query, as in {"task": {"text": "Prove that 91 is not prime"}}`)
	case r.Backbone == "" && r.After == "":
		return InvalidField.Errorf("backbone is missing; name the model that will play the roles")
	case r.Task != nil:
		if err := r.Task.check(); err != nil {
			return err
		}
	}
	return cmp.Or(checkOptional("namespace", r.Namespace), checkOptional("backbone", r.Backbone),
		CheckSuccessValue("success_value", r.SuccessValue), checkAttempts(r.Attempts, r.After))
}

// How a team was planned.
const (
	ByModel     = "model"
	ByHeuristic = "heuristic"
)

// Why the heuristic was used.
const (
	NoModel         = "no_model"
	NoFingerprint   = "no_fingerprint"
	EncoderFailed   = "encoder_failed"
	UnfamiliarQuery = "unfamiliar_query"
)

// Team is a plan.
type Team struct {
	ID        string    `json:"id"`
	Namespace string    `json:"namespace"`
	Time      time.Time `json:"time"`
	Backbone  string    `json:"backbone"`
	Skill     string    `json:"skill"`
	Context   Labels    `json:"context"`
	Method    string    `json:"method"`
	// Reason is set when the method is the heuristic.
	Reason string `json:"reason,omitempty"`
	// Formation is nil if no further attempt should be made. There are then no roles.
	Formation       *core.Formation `json:"formation"`
	FormationReason core.Reason     `json:"formation_reason"`
	// PlannedFormation is what the method would have chosen without outcomes or attempts.
	PlannedFormation core.Formation `json:"planned_formation"`
	// Candidates rates the formations that have not failed.
	Candidates   []Candidate `json:"candidates,omitempty"`
	SuccessValue float64     `json:"success_value,omitempty"`
	// Attempt counts from 1, and Failed lists the formations that have failed on the task.
	Attempt  int      `json:"attempt"`
	Attempts int      `json:"attempts,omitempty"`
	After    string   `json:"after,omitempty"`
	Failed   []string `json:"failed,omitempty"`
	// PredictedSuccess is the chance that the backbone would succeed alone.
	PredictedSuccess float64 `json:"predicted_success"`
	Rounds           int     `json:"rounds"`
	// Roles is in speaking order. The last one answers.
	Roles   []Role `json:"roles"`
	Edges   []Edge `json:"edges"`
	TraceID string `json:"trace_id,omitempty"`
}

// Role is a part in a team, and the agent that should play it.
type Role struct {
	Name       string  `json:"name"`
	Activation float64 `json:"activation"`
	// Agent is nil when no registered agent fits.
	Agent  *string `json:"agent"`
	Prompt string  `json:"prompt"`
}

// Edge says that the role To hears the role From.
type Edge struct {
	From        string  `json:"from"`
	To          string  `json:"to"`
	Probability float64 `json:"probability"`
}

// TeamRecord is a past plan with what became of it.
type TeamRecord struct {
	Team
	Text     string   `json:"text,omitempty"`
	Outcomes []Report `json:"outcomes"`
}

// TeamQuery selects a page of plans, the newest first.
type TeamQuery struct {
	Namespace string `form:"namespace"`
	Limit     int    `form:"limit"`
	Cursor    string `form:"cursor"`
}

// Validate returns the first problem with the query.
func (q TeamQuery) Validate() error {
	return cmp.Or(checkOptional("namespace", q.Namespace), checkOptional("cursor", q.Cursor), checkPage(q.Limit))
}

// TeamPage answers a TeamQuery.
type TeamPage struct {
	Teams []TeamRecord `json:"teams"`
	Next  string       `json:"next_cursor,omitempty"`
}
