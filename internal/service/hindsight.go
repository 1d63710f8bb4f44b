package service

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/ledger"
)

// maxHindsight bounds the outcomes that one change has judged again.
const maxHindsight = 500

// reconsider judges again the failures since an agent was found to have got
// worse. A policy picks whom it believes best, so only now can they be told
// from bad luck.
func (s *Service) reconsider(ctx context.Context, namespace string, changes []core.Change) error {
	drops := slices.DeleteFunc(changes, func(c core.Change) bool { return c.Rose })
	if len(drops) == 0 {
		return nil
	}
	entries, err := s.ledger.SinceChanges(namespace, drops)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool { return !ledger.Revisable(e.Outcome.Verdict) })
	var flagged []*credit
	var events []event.Event
	for _, e := range entries[max(0, len(entries)-maxHindsight):] {
		c := &credit{Outcome: *e.Outcome}
		if len(c.Decisions) > 0 {
			if c.decision, err = s.history.Get(namespace, c.Decisions[len(c.Decisions)-1]); c.decision == nil || err != nil {
				continue // who else was eligible is no longer known
			}
		}
		s.ledger.View(namespace, func(state *fold.State) { c.Finding = s.assess(state, c) })
		if c.Hindsight = true; c.Verdict == contract.VerdictMisdelegation {
			flagged = append(flagged, c)
			events = append(events, event.Event{Hindsight: &event.Hindsight{ID: c.ID, Cell: c.Cell, Time: e.Time, Finding: c.Finding}})
		}
	}
	if len(events) == 0 {
		return nil
	}
	if _, err := s.ledger.Append(namespace, events...); err != nil {
		return err
	}
	// The caller reported another outcome, so these spans are not its children.
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	for _, c := range flagged {
		s.announce(ctx, s.now(), namespace, c)
	}
	return nil
}
