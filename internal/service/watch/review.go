package watch

import (
	"cmp"
	"context"
	"slices"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/spelling"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// Review stores a person's word on a decision, and reads its conversation with it.
// The review must be valid.
func (w *Watcher) Review(ctx context.Context, r contract.Review) (Change, error) {
	d, err := w.Jobs.Decision(r.Namespace, r.DecisionID)
	if err != nil {
		return Change{}, err
	}
	key := KeyOf(d)
	w.Touch(key, true)
	s, unlock, err := w.open(key)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	v := s.view()
	at := slices.IndexFunc(v.Jobs, func(j conversation.Job) bool { return v.decisionID(j.Step) == d.ID })
	if at < 0 || v.steps[v.Jobs[at].Step].To == "" {
		return Change{}, contract.InvalidField.Errorf("decision %s began no specialist's job, so there is no choice to review; review the handoff that began the job, or rate it with an outcome", d.ID)
	}
	j, agent := v.Jobs[at], r.Agent.String()
	if err := w.checkAgent(v, j, agent); err != nil {
		return Change{}, err
	}
	if err := w.unsettle(s, v.decisions[d.ID].Derived()); err != nil {
		return Change{}, err
	}
	e := event.Event{Review: &event.Review{Session: key.Session, Step: v.steps[j.Step].ID, Agent: agent, Undo: r.Undo, Given: w.Now().UTC()}}
	return w.read(ctx, s.view(e), &e)
}

// checkAgent keeps a mistyped name from becoming a specialist.
func (w *Watcher) checkAgent(v *view, j conversation.Job, agent string) error {
	known := slices.Clone(j.Specialists)
	for _, step := range v.steps {
		known = append(known, step.Agent, step.To)
	}
	w.Jobs.Ledger.View(v.Namespace, func(state *fold.State) { known = slices.Concat(known, state.Registered(), state.Triage().Resolvers()) })
	if agent == "" || len(j.Specialists) == 0 || slices.Contains(known, agent) {
		return nil
	}
	return contract.NotACandidate.Errorf("agent %q is not known; %s", agent, spelling.Hint(agent, known, "name one of the decision's specialists, or send null for nobody"))
}

// unsettle retracts the outcomes in which format 1 kept a decision's finding and
// lesson, so that a reading can take their place.
func (w *Watcher) unsettle(s *session, derived []event.Event) error {
	if len(derived) == 0 {
		return nil
	}
	retraction := &event.Retraction{}
	for _, e := range derived {
		retraction.IDs, retraction.Since = append(retraction.IDs, e.Outcome.ID), min(cmp.Or(retraction.Since, e.Time), e.Time)
	}
	if _, err := w.Jobs.Ledger.Append(s.Namespace, event.Event{Retraction: retraction}); err != nil {
		return err
	}
	return s.load(w.Jobs, true)
}
