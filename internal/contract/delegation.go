package contract

import (
	"cmp"
	"fmt"
)

// MaxSubtasks bounds the decisions of one request.
const MaxSubtasks = 64

// TaskRequest asks for Algorithm 1: an entry agent, subtasks, and a decision
// for each.
type TaskRequest struct {
	Namespace string `json:"namespace,omitempty"`
	Task      *Task  `json:"task"`
	// Subtasks is nil when the tagger is to split the task.
	Subtasks     []Task   `json:"subtasks,omitzero"`
	Candidates   []string `json:"candidates,omitzero"`
	Exclude      []string `json:"exclude,omitempty"`
	RequestID    string   `json:"request_id,omitempty"`
	Explore      *bool    `json:"explore,omitempty"`
	SuccessValue *float64 `json:"success_value,omitempty"`
}

// Handoff returns the handoff of the whole task, which each subtask's varies.
func (r TaskRequest) Handoff() Handoff {
	return Handoff{
		Namespace: r.Namespace, Task: r.Task, Candidates: r.Candidates, Exclude: r.Exclude,
		Explore: r.Explore, SuccessValue: r.SuccessValue,
	}
}

// Validate returns the first problem with the request.
func (r TaskRequest) Validate() error {
	switch {
	case r.Subtasks != nil && len(r.Subtasks) == 0:
		return InvalidField.Errorf("subtasks is empty; give at least one, or leave it out to have the task split")
	case len(r.Subtasks) > MaxSubtasks:
		return LimitExceeded.Errorf("subtasks has %d entries, and the limit is %d; send fewer", len(r.Subtasks), MaxSubtasks)
	}
	for i, subtask := range r.Subtasks {
		field := fmt.Sprintf("subtasks[%d].", i)
		_, err := subtask.Context.Parse(field + "context")
		if err := cmp.Or(checkSkill(field+"skill", subtask.Skill), err); err != nil {
			return err
		}
	}
	return cmp.Or(r.Handoff().Validate(), checkOptional("request_id", r.RequestID))
}

// Delegation answers a TaskRequest.
type Delegation struct {
	// Entry expects no outcome.
	Entry    Decision  `json:"entry"`
	Subtasks []Subtask `json:"subtasks"`
	// Degraded says that the tagger failed to split the task.
	Degraded bool   `json:"degraded,omitempty"`
	TraceID  string `json:"trace_id,omitempty"`
}

// Subtask is one step of a task, and who should take it.
type Subtask struct {
	Text string `json:"text"`
	Decision
}
