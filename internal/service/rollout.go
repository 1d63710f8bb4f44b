package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// unitOf names the conversation that a question belongs to. All of one is routed,
// or none, so that the groups can be compared.
func (s *Service) unitOf(ctx context.Context, q question) string {
	switch sc := trace.SpanContextFromContext(ctx); {
	case q.Session != "":
		return q.Session
	case q.unit != "":
		return q.unit
	case sc.IsValid():
		return sc.TraceID().String()
	}
	return cmp.Or(q.RequestID, rand.Text())
}

// assign notes a decision's mode and group.
func (s *Service) assign(ctx context.Context, state *fold.State, q question, e *history.Entry) {
	controls := s.controls(state)
	if e.Mode = controls.Mode; e.Mode == contract.Shadow {
		return
	}
	if e.Group = core.Routed; *controls.Share < 1 {
		e.Unit, e.Share = s.unitOf(ctx, q), *controls.Share
		e.Group = core.AssignGroup(q.Namespace, e.Unit, e.Share)
	}
}

// applyBudget lowers a decision's success value to what its namespace's budget allows.
func applyBudget(state *fold.State, e *history.Entry) {
	paced := state.Rollout.Pacer.SuccessValue()
	if e.StatedValue = e.SuccessValue; paced == 0 {
		return
	}
	if e.Paced = new(0.0); e.SuccessValue == 0 || paced < e.SuccessValue {
		e.SuccessValue, e.Paced = paced, &paced
	}
}

// assignmentOf returns nil if the decision had no control group beside it.
func assignmentOf(e *history.Entry) *event.Assignment {
	if e.Share == 0 {
		return nil
	}
	a := &event.Assignment{Session: digest(e.Unit), Group: e.Group, Share: e.Share}
	if !e.Time.IsZero() {
		a.Decided = e.Time.UnixNano()
	}
	return a
}

// accountingOf returns what the lift and the budget need of a credit's jobs, or nil.
func (s *Service) accountingOf(c *credit) *event.Accounting {
	j := c.job
	a := event.Accounting{Assignment: assignmentOf(c.jobs[0].Entry), SuccessValue: j.StatedValue}
	if j.Group == core.Routed {
		a.Paced = j.Paced
	}
	if a.Assignment == nil && a.Paced == nil {
		return nil
	}
	a.Spent = c.spent()
	if a.Assignment == nil || j.After == "" {
		return &a
	}
	if e, err := s.jobs.Decision(j.Namespace, j.After); err == nil {
		earlier, _ := s.jobs.Load(e) // without its score, both attempts count
		if v := earlier.Verdict(); v != nil {
			a.Replaces = v.Score
		}
	}
	return &a
}

// spent returns what a credit adds to the earlier reports on its jobs.
func (c *credit) spent() *event.Spent {
	total, _ := core.SumUsage(c.usage)
	spent := &event.Spent{Usage: total}
	for i, j := range c.jobs {
		gives := c.usage[i]
		counted, _ := j.InterimUsage(c.Agent)
		if c.isVerdict() {
			steps, _ := j.StepUsage(c.Agent) // they were counted as they came
			counted = steps.Or(counted)
			spent.Usage = spent.Beyond(counted)
		} else if c.Late != nil {
			counted = j.Usage(c.Agent)
		}
		if len(j.Failed) == 0 && gives.Cost != nil && counted.Cost == nil {
			spent.Tasks++
		}
		if len(j.Failed) == 0 && j.Previous == "" && gives != (core.Usage{}) && counted == (core.Usage{}) {
			spent.Requests++
		}
	}
	if spent.Cost != nil {
		spent.Cost = new(*spent.Cost + c.JudgeCost)
	}
	return spent
}

// guard puts a namespace in shadow mode if its routed group is surely worse.
func (s *Service) guard(ctx context.Context, namespace string) error {
	harm := func() (reason string) {
		s.ledger.View(namespace, func(state *fold.State) {
			if c := s.controls(state); *c.Guard && c.HasControlGroup() && state.Rollout.Experiment != nil {
				if lift := state.Rollout.Experiment.Lift(state.Rollout.SuccessValue); lift.Conclusion == core.LiftWorse {
					reason = explain.Guard(lift)
				}
			}
		})
		return reason
	}
	if harm() == "" {
		return nil
	}
	defer s.locks.lock(lockKey{namespace, "guard", ""})()
	reason := harm() // another outcome may have been first
	if reason == "" {
		return nil
	}
	if _, err := s.ledger.Append(namespace, event.Event{Brake: &event.Controls{Name: namespace, Mode: contract.Shadow, GuardReason: reason}}); err != nil {
		return err
	}
	s.alert(ctx, contract.Alert{Namespace: namespace, Kind: contract.AlertGuard, Message: "The guard has put the namespace in shadow mode. " + reason})
	return nil
}

const (
	// maxNewSessions bounds those that wait for the log. Losing one, to this bound
	// or to a crash, only hides that it never reported.
	maxNewSessions  = 50_000
	sessionsInEvent = 1000
	sessionsEvery   = time.Second
)

// sessionQueue collects those in an experiment, since a handoff cannot wait for the disk.
type sessionQueue struct {
	mu          sync.Mutex
	byNamespace map[string]map[string]event.Assignment // and by session
	count       int
}

func (n *sessionQueue) add(e *history.Entry) {
	a := assignmentOf(e)
	if a == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.count++; n.count > maxNewSessions {
		return
	}
	if n.byNamespace == nil {
		n.byNamespace = map[string]map[string]event.Assignment{}
	}
	if n.byNamespace[e.Namespace] == nil {
		n.byNamespace[e.Namespace] = map[string]event.Assignment{}
	}
	n.byNamespace[e.Namespace][a.Session] = cmp.Or(n.byNamespace[e.Namespace][a.Session], *a)
}

// storeSessions appends the sessions that have had a decision since it last did.
func (s *Service) storeSessions() {
	n := &s.newSessions
	n.mu.Lock()
	all := n.byNamespace
	n.byNamespace, n.count = nil, 0
	n.mu.Unlock()
	for namespace, sessions := range all {
		for some := range slices.Chunk(slices.Collect(maps.Values(sessions)), sessionsInEvent) {
			if _, err := s.ledger.Append(namespace, event.Event{Sessions: new(event.Sessions(some))}); err != nil {
				s.log.Warn("could not count new sessions for the lift", "namespace", namespace, "error", err)
			}
		}
	}
}

// Lift compares a namespace's routed group with its control group.
func (s *Service) Lift(_ context.Context, q contract.LiftQuery) (contract.Lift, error) {
	if err := q.Validate(); err != nil {
		return contract.Lift{}, err
	}
	s.storeSessions()
	return s.Compare(namespaceOf(q.Namespace), q.SuccessValue), nil
}
