package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/spelling"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// credit is an outcome for one agent in one cell, on its way into the log.
type credit struct {
	event.Outcome
	// decision is the last of Decisions, or nil if the outcome stands alone.
	decision      *history.Entry
	before, after core.Belief
	// revealed lists the changes in the agent that this outcome brought to light.
	revealed []core.Change
}

func (c *credit) summary() contract.Credit {
	return contract.Credit{
		Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels(), Learned: c.Learned, Finding: contract.Finding(c.Finding),
		Before: contract.EstimateOf(c.before), After: contract.EstimateOf(c.after),
	}
}

// event returns the credit as the log takes it.
func (c *credit) event(o contract.Outcome) event.Event {
	if !o.HeldSince.IsZero() {
		c.Held = o.HeldSince.UnixNano()
	}
	return event.Event{Time: c.occurred(cmp.Or(o.OccurredAt.Value(), o.HeldSince)), Outcome: &c.Outcome}
}

// occurred returns the time for the event, or 0 for now. Work cannot have ended
// before it was handed out, whatever the caller's clock says.
func (c *credit) occurred(reported time.Time) int64 {
	if c.decision != nil && !reported.IsZero() && reported.Before(c.decision.Time) {
		reported = c.decision.Time
	}
	if reported.Unix() <= 0 {
		return 0
	}
	return reported.UnixNano()
}

func decisionIDs(o contract.Outcome) []string {
	if o.DecisionID != "" {
		return []string{o.DecisionID}
	}
	return slices.Compact(slices.Sorted(slices.Values(o.DecisionIDs)))
}

// credits works out whose work an outcome is about. If there is nothing new in
// it, it returns the id under which it was stored before.
func (s *Service) credits(ctx context.Context, o contract.Outcome) (credits []*credit, repeatOf string, err error) {
	if repeat, err := s.repeatsID(o); repeat || err != nil {
		return nil, o.ID, err
	}
	if o.Task != nil {
		return []*credit{s.creditAlone(ctx, o)}, "", nil
	}
	ids := decisionIDs(o)
	for _, id := range ids {
		c, earlier, err := s.creditDecision(o, id)
		if err != nil {
			return nil, "", err
		}
		if c == nil {
			repeatOf = earlier
		} else if i := slices.IndexFunc(credits, func(other *credit) bool { return other.Cell == c.Cell }); i >= 0 {
			c.Decisions = append(credits[i].Decisions, id)
			credits[i] = c
		} else {
			credits = append(credits, c)
		}
	}
	// A run's totals say nothing of each agent's share, unless there was one agent.
	if !slices.ContainsFunc(credits, func(c *credit) bool { return c.Agent != credits[0].Agent }) && repeatOf == "" {
		for _, c := range credits {
			c.Cost, c.LatencyMS = share(o.Cost, len(ids)), share(o.LatencyMS, len(ids))
		}
	}
	return credits, repeatOf, nil
}

func share(total *float64, parts int) *float64 {
	if total == nil {
		return nil
	}
	return new(*total / float64(parts))
}

func (s *Service) creditAlone(ctx context.Context, o contract.Outcome) *credit {
	tag := s.tag(ctx, o.Namespace, *o.Task, nil)
	c := &credit{Outcome: event.Outcome{
		Task:      digest(o.Task),
		Cell:      core.Cell{Agent: o.Agent, Skill: tag.skill, Context: tag.context},
		Observer:  o.From,
		Score:     o.Value(),
		Status:    o.Status,
		Cost:      o.Cost,
		LatencyMS: o.LatencyMS,
		Fallback:  tag.guessed(),
	}}
	s.ledger.View(o.Namespace, func(state *fold.State) {
		agent, _ := state.Agent(o.Agent)
		c.Revision = agent.Revision
	})
	return c
}

// creditDecision returns no credit if the decision already has this outcome.
func (s *Service) creditDecision(o contract.Outcome, id string) (c *credit, repeatOf string, err error) {
	d, err := s.decision(o.Namespace, id)
	if contract.DecisionNotFound.Is(err) {
		err = contract.DecisionNotFound.Errorf("%v, or report the outcome with agent and task instead", err)
	}
	if err != nil {
		return nil, "", err
	}
	if err := checkWorker(o.Agent, d); err != nil {
		return nil, "", err
	}
	agent := cmp.Or(o.Agent, d.Chosen())
	if repeatOf, err := s.repeatsDecision(o, id, agent); repeatOf != "" || err != nil {
		return nil, repeatOf, err
	}
	if agent == "" && o.Status != contract.Cancelled {
		return nil, "", contract.InvalidField.Errorf(
			"decision %s left the choice to the caller; report it by decision_id, with agent naming who did the work", id)
	}
	context, err := core.NewContext(d.Context)
	return &credit{decision: d, Outcome: event.Outcome{
		Decisions: []string{id},
		Cell:      core.Cell{Agent: agent, Skill: d.Skill, Context: context},
		Revision:  d.Revisions[agent],
		Observer:  d.From,
		Score:     o.Value(),
		Status:    o.Status,
		Fallback:  d.Degraded,
		Advice:    adviceOn(d.Decision, agent),
	}}, "", err
}

// checkWorker keeps a mangled name from becoming a new agent.
func checkWorker(agent string, d *history.Entry) error {
	if agent == "" {
		return nil
	}
	var known []string
	for _, c := range d.Candidates {
		known = append(known, c.Agent)
	}
	for _, out := range d.Ineligible {
		known = append(known, out.Agent)
	}
	known = slices.DeleteFunc(append(known, d.Proposed, d.From), func(name string) bool { return name == "" })
	if slices.Contains(known, agent) {
		return nil
	}
	hint := spelling.Hint(agent, known, "")
	if hint == "" && d.Agent == nil && len(d.Candidates) == 0 {
		return nil // the framework had to look further
	}
	return contract.NotACandidate.Errorf("agent %q was no candidate in decision %s; %s", agent, d.ID,
		cmp.Or(hint, "use one of "+strings.Join(known[:min(len(known), 10)], ", ")))
}
