package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// storedText is how much of each end of a task's text is kept with its decision.
const storedText = 512

// Handoff decides who takes a task. A valid handoff always gets an answer,
// whatever is broken.
func (s *Service) Handoff(ctx context.Context, h contract.Handoff) (contract.Decision, error) {
	if err := h.Validate(); err != nil {
		return contract.Decision{}, err
	}
	h.Namespace = namespaceOf(h.Namespace)
	var body string
	if h.RequestID != "" && !h.DryRun {
		defer s.locks.lock(lockKey{h.Namespace, "request", h.RequestID})()
		body = digest(h)
		earlier, err := s.history.ByRequest(h.Namespace, h.RequestID)
		switch {
		case err != nil:
			s.log.Warn("could not look up a request_id, so deciding afresh", "error", err)
		case earlier != nil && earlier.Digest == body:
			return earlier.Decision, nil
		case earlier != nil:
			return contract.Decision{}, contract.RequestConflict.Errorf(
				"request_id %q was used for another handoff; resend that body, or use a new request_id", h.RequestID)
		}
	}

	defer s.metrics.Took("handoff", time.Now())
	ctx, span := s.startHandoffSpan(ctx, h)
	defer span.End()
	past := s.sessions.recall(h, s.now())
	tag := s.tag(ctx, h.Namespace, *h.Task, past.tag)
	entry := s.decide(ctx, h, tag, past.tried)
	entry.Digest = body
	if s.settings.StoreText {
		entry.Text = clip(h.Task.Text, storedText)
	}
	if !h.DryRun {
		entry.ID = newID()
		s.traceDecision(ctx, span, entry)
		s.record(h, tag, entry)
	}
	return entry.Decision, nil
}

// decide answers a tagged handoff. tried lists the agents that this holder has
// given this text to before.
func (s *Service) decide(ctx context.Context, h contract.Handoff, tag tag, tried []string) *history.Entry {
	e := &history.Entry{Decision: contract.Decision{
		Namespace:    h.Namespace,
		Time:         s.now().UTC(),
		Skill:        tag.skill,
		Context:      tag.context.Labels(),
		Policy:       s.policy.Name(),
		From:         h.From,
		Proposed:     h.Proposed,
		Session:      h.Session,
		SuccessValue: *cmp.Or(h.SuccessValue, &s.settings.SuccessValue),
		Tag:          tag.origin,
		Degraded:     tag.guessed(),
	}}
	breakLoops := *cmp.Or(h.BreakLoops, &s.settings.BreakLoops)
	predictions := s.planner.Predictions(ctx, h.Task.Text)
	s.ledger.View(h.Namespace, func(state *fold.State) {
		e.Mode = s.brake(state).Mode
		field := s.field(state, h, tag, e.Time)
		foresee(state, field.eligible, predictions)
		pick := s.pick(state, h, tag, field, e.SuccessValue)
		if e.Loop = slices.Contains(tried, pick.Agent); e.Loop && breakLoops {
			field = field.without(tried)
			pick = s.pick(state, h, tag, field, e.SuccessValue)
			pick.Reason = contract.LoopBroken
		}
		e.Ineligible, e.Revisions = field.ineligible, revisions(state, h, field)
		answer(&e.Decision, pick)
	})
	if e.Mode == contract.Shadow {
		e.Loop = slices.Contains(tried, e.Chosen())
	}
	return e
}

// pick is the sidecar's own choice: the policy's, if it has the standing to choose.
func (s *Service) pick(state *fold.State, h contract.Handoff, tag tag, f field, successValue float64) core.Decision {
	pick := s.policy.Decide(state.Evidence(h.From), core.Handoff{
		Skill:        tag.skill,
		Context:      tag.context,
		Candidates:   f.eligible,
		From:         h.From,
		Proposed:     h.Proposed,
		Explore:      h.Explore == nil || *h.Explore,
		SuccessValue: successValue,
	}, s.rng)
	switch {
	case f.proposed == "":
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
	if d.Mode == contract.Shadow {
		d.Recommended, d.RecommendedReason = pick.Agent, pick.Reason
		agent, d.Reason, d.Propensity = d.Proposed, contract.Shadowed, 1
	}
	if agent != "" {
		d.Agent, d.Delegated = &agent, agent != d.From
	}
	d.Candidates = make([]contract.Candidate, len(pick.Ratings))
	for i, r := range pick.Ratings {
		d.Candidates[i] = contract.Candidate{
			Agent: r.Agent, Mean: r.Mean(), StdDev: r.StdDev(), Score: r.Score, Observations: r.Observations, Cost: r.Cost,
		}
	}
	slices.SortStableFunc(d.Candidates, func(a, b contract.Candidate) int { return cmp.Compare(b.Score, a.Score) })
}

// record remembers a decision without waiting for the disk.
func (s *Service) record(h contract.Handoff, tag tag, e *history.Entry) {
	defer s.watchers.decision(e)
	s.metrics.Decision(&e.Decision)
	s.sessions.note(h, tag, e.Chosen(), e.Time)
	s.open.add(e.ID, bucket{h.Namespace, tag.skill, tag.context}, e.Chosen(), e.Time)
	if err := s.history.Add(e, h.RequestID); err != nil {
		s.log.Warn("could not record a decision", "id", e.ID, "error", err)
	}
}

// newID returns an id that sorts after every earlier one.
func newID() string { return uuid.Must(uuid.NewV7()).String() }

// digest identifies a part of a request by its meaning, not its spacing or order.
func digest(part any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(part) // it came from JSON
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
