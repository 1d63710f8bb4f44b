package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// How much of each end of a task's text is kept with its decision: for people,
// and for a judge.
const (
	storedText = 512
	judgedText = 32 << 10
)

// question is a handoff with what the service has found out about it.
type question struct {
	contract.Handoff
	// given is the task before it was masked.
	given *contract.Task
	tag   tag
	// tried lists the agents that this holder has given this text to before in the
	// session, and failed those whose attempts at this task have failed, in order.
	tried, failed []string
	// unit is that of the attempt before, if it had a group.
	unit string
	// turn is where the conversation stands, for a question among specialists.
	turn triage.Turn
}

// Handoff decides who takes a task. A valid handoff always gets an answer,
// whatever is broken.
func (s *Service) Handoff(ctx context.Context, h contract.Handoff) (contract.Decision, error) {
	if err := h.Validate(); err != nil {
		return contract.Decision{}, err
	}
	h.Namespace = namespaceOf(h.Namespace)
	if h.DryRun {
		h.ID, h.RequestID = "", ""
	}
	given := h.Task
	if h.Task != nil {
		h.Task = new(s.masked(*h.Task))
	}
	if name := cmp.Or(h.ID, h.RequestID); name != "" {
		defer s.locks.lock(lockKey{h.Namespace, "request", name})()
	}
	if earlier, err := s.answered(h); err != nil {
		return contract.Decision{}, err
	} else if earlier != nil {
		return *earlier, nil
	}

	defer s.metrics.Took("handoff", time.Now())
	q := question{Handoff: h, given: given}
	var err error
	if h.After != "" {
		if ctx, err = s.continueTask(ctx, &q); err != nil {
			return contract.Decision{}, err
		}
	}
	ctx, endSpan := s.startHandoffSpan(ctx, h)
	defer endSpan()
	if h.After == "" {
		past := s.sessions.recall(h, s.now())
		q.tag, q.tried = s.tag(ctx, h.Namespace, *h.Task, past.tag), past.tried
	}
	if len(h.Specialists) > 1 && h.Session != "" && !h.Observed {
		if q.turn, err = s.watcher.Turn(watch.Key{Namespace: h.Namespace, Session: h.Session}, h.From); err != nil {
			s.log.Warn("could not read a conversation, so triage sees its message alone", "error", err)
		}
	}
	entry := s.decide(ctx, q)
	if h.RequestID != "" {
		entry.Digest = digest(h)
	}
	if !h.DryRun {
		s.record(ctx, q, entry)
	}
	return entry.Decision, nil
}

// decide answers a question, as the namespace's mode demands.
func (s *Service) decide(ctx context.Context, q question) *history.Entry {
	e := &history.Entry{Decision: contract.Decision{
		Namespace:    q.Namespace,
		Time:         s.now().UTC(),
		Skill:        q.tag.skill,
		Context:      q.tag.context.Labels(),
		Policy:       s.policy.Name(),
		From:         q.From,
		Proposed:     q.Proposed,
		Session:      q.Session,
		Previous:     q.Previous,
		Specialists:  q.Specialists,
		Attempts:     q.Attempts,
		After:        q.After,
		Failed:       q.failed,
		SuccessValue: *cmp.Or(q.SuccessValue, &s.settings.SuccessValue),
		Tag:          q.tag.origin,
		Degraded:     q.tag.guessed(),
	}}
	if q.ID != "" {
		e.Time, e.Arrived = s.timeOf(q.Handoff), e.Time
	}
	if q.Session == "" && q.Previous != "" {
		previous, _ := s.history.Get(q.Namespace, q.Previous)
		e.Follow(previous)
	}
	if q.Observed || len(q.Specialists) > 0 {
		s.triage(ctx, q, e)
		return e
	}
	if e.FromRegistry = q.Candidates == nil; q.Explore != nil && !*q.Explore {
		e.Explore = q.Explore
	}
	predictions := s.planner.Predictions(ctx, q.Task.Text)
	s.ledger.View(q.Namespace, func(state *fold.State) {
		s.assign(ctx, state, q, e)
		applyBudget(state, e)
		eligible := s.eligibility(state, q.Handoff, q.tag, e.Time)
		applyPredictedPriors(state, eligible.candidates, predictions)
		pick := s.pick(state, q, eligible, e.SuccessValue)
		if e.Loop = slices.Contains(q.tried, pick.Agent); e.Loop && q.BreakLoops {
			eligible = eligible.without(q.tried)
			pick = s.pick(state, q, eligible, e.SuccessValue)
			pick.Reason = contract.LoopBroken
		}
		e.Ineligible, e.Revisions = eligible.ineligible, revisions(state, q.Handoff, eligible)
		answer(&e.Decision, pick)
	})
	if e.KeepsProposal() {
		e.Loop = slices.Contains(q.tried, e.Chosen())
	}
	e.NoOutcome = q.After != "" && e.Agent == nil
	return e
}

// timeOf returns when a handoff happened: now, unless its id says that it was earlier.
func (s *Service) timeOf(h contract.Handoff) time.Time {
	if at, given := contract.TimeOfID(h.ID); given && at.Before(s.now()) {
		return at
	}
	return s.now().UTC()
}

// pick is the sidecar's own choice: the policy's, if it has the standing to choose.
func (s *Service) pick(state *fold.State, q question, f eligibility, successValue float64) core.Decision {
	request := core.Handoff{
		Skill:        q.tag.skill,
		Context:      q.tag.context,
		Candidates:   f.candidates,
		From:         q.From,
		Proposed:     q.Proposed,
		Explore:      q.Explore == nil || *q.Explore,
		SuccessValue: successValue,
		Attempts:     q.Attempts - len(q.failed),
		Failed:       q.failed,
	}
	pick := s.policy.Decide(state.Evidence(q.From), request, s.rng)
	switch {
	case f.proposed == "", q.After != "": // after a failure, no agent means stop
	case f.unchallenged:
		pick = core.Decision{Agent: f.proposed, Reason: contract.ProposedUnchallenged, Propensity: 1, Ratings: pick.Ratings}
	case pick.Agent == "":
		pick.Agent = f.proposed
	}
	return pick
}

// answer writes a pick into the decision, as its mode demands.
func answer(d *contract.Decision, pick core.Decision) {
	agent := pick.Agent
	d.Reason, d.Propensity, d.ChangedBy = pick.Reason, pick.Propensity, pick.ChangedBy
	d.Plan, d.Fallback = stepsOf(pick.Plan), pick.Fallback
	if d.KeepsProposal() {
		d.Plan, d.Fallback = nil, ""
		d.Recommended, d.RecommendedReason = pick.Agent, pick.Reason
		agent, d.Reason, d.Propensity = d.Proposed, contract.Shadowed, 1
		if d.Mode != contract.Shadow {
			d.Reason = contract.InControl
		}
	}
	if agent != "" {
		d.Agent, d.Delegated = &agent, agent != d.From
	}
	d.Candidates = make([]contract.Candidate, len(pick.Ratings))
	for i, r := range pick.Ratings {
		d.Candidates[i] = contract.Candidate{
			Agent: r.Agent, Mean: r.Mean(), StdDev: r.StdDev(), Score: r.Score, Observations: r.Observations, Cost: r.Cost,
			Tokens: r.Tokens, Price: r.Price,
		}
	}
	slices.SortStableFunc(d.Candidates, func(a, b contract.Candidate) int { return cmp.Compare(b.Score, a.Score) })
}

// record gives a decision its id, describes it on the span in ctx, and remembers
// it without waiting for the disk.
func (s *Service) record(ctx context.Context, q question, e *history.Entry) {
	h, tag := q.Handoff, q.tag
	if e.ID, e.SenderWorked = h.ID, h.Worked; e.ID == "" {
		e.ID = s.ids.next(e.Time)
	}
	if s.isErased(e) { // it is a late copy
		return
	}
	s.keepTask(q, e)
	s.traceDecision(ctx, e)
	s.metrics.Decision(&e.Decision)
	s.newSessions.add(e)
	s.sessions.note(h, tag, e.Chosen(), e.Time)
	if awaitsOutcome(e) {
		s.open.add(e.ID, bucket{h.Namespace, tag.skill, tag.context}, e.Chosen(), e.Time)
	}
	if err := s.addDecision(e, h.RequestID); err != nil {
		s.log.Warn("could not record a decision", "id", e.ID, "error", err)
	}
	if h.Observed {
		s.watcher.Touch(watch.KeyOf(e), true)
	}
	s.subscribers.decision(e)
}

// awaitsOutcome reports whether a decision's work is open until it has an outcome.
// That of a specialist seldom gets one, and would stop it from being explored in a pool.
func awaitsOutcome(e *history.Entry) bool {
	return !e.NoOutcome && !e.AmongSpecialists()
}
