package route

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/rollout"
	"cadmas/internal/service/tagging"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// question is a handoff with what the service has found out about it.
type question struct {
	contract.Handoff
	// given is the task before it was masked.
	given *contract.Task
	tag   tagging.Tag
	// tried lists the agents that this holder has given this text to before in the
	// session, and failed those whose attempts at this task have failed, in order.
	tried, failed []string
	// unit is that of the attempt before, if it had a group.
	unit string
	// turn is where the conversation stands, for a question among specialists.
	turn triage.Turn
}

// Handoff decides who takes a task. It always has an answer, whatever is broken.
func (r *Router) Handoff(ctx context.Context, h contract.Handoff) (contract.Decision, error) {
	if h.DryRun {
		h.ID, h.RequestID = "", ""
	}
	given := h.Task
	if h.Task != nil {
		h.Task = new(r.Privacy.Task(*h.Task))
	}
	if name := cmp.Or(h.ID, h.RequestID); name != "" {
		defer r.locks.Lock(lock.On(h.Namespace, "request", name))()
	}
	if earlier, err := r.answered(h); err != nil {
		return contract.Decision{}, err
	} else if earlier != nil {
		return *earlier, nil
	}

	defer r.Metrics.Took("handoff", time.Now())
	q := question{Handoff: h, given: given}
	var err error
	if h.After != "" {
		if ctx, err = r.continueTask(ctx, &q); err != nil {
			return contract.Decision{}, err
		}
	}
	dated := time.Now()
	if h.ID != "" { // an observed handoff is told of later
		dated = r.timeOf(h)
	}
	ctx, endSpan := r.Spans.StartHandoff(ctx, h, dated)
	defer endSpan()
	if h.After == "" {
		past := r.sessions.recall(h, r.Now())
		q.tag, q.tried = r.Tagger.Tag(ctx, h.Namespace, *h.Task, past.tag), past.tried
	}
	if len(h.Specialists) > 1 && h.Session != "" && !h.Observed {
		if q.turn, err = r.Watcher.Turn(watch.Key{Namespace: h.Namespace, Session: h.Session}, h.From); err != nil {
			r.Log.Warn("could not read a conversation, so triage sees its message alone", "error", err)
		}
	}
	entry := r.decide(ctx, q)
	if h.RequestID != "" {
		entry.Digest = contract.Digest(h)
	}
	if !h.DryRun {
		r.record(ctx, q, entry)
	}
	return entry.Decision, nil
}

// decide answers a question, as the namespace's mode demands.
func (r *Router) decide(ctx context.Context, q question) *history.Entry {
	e := &history.Entry{Decision: contract.Decision{
		Namespace:    q.Namespace,
		Time:         r.Now().UTC(),
		Skill:        q.tag.Skill,
		Context:      q.tag.Context.Labels(),
		Policy:       r.Beliefs.Policy.Name(),
		From:         q.From,
		Proposed:     q.Proposed,
		Session:      q.Session,
		Previous:     q.Previous,
		Specialists:  q.Specialists,
		Attempts:     q.Attempts,
		After:        q.After,
		Failed:       q.failed,
		SuccessValue: *cmp.Or(q.SuccessValue, &r.SuccessValue),
		Tag:          q.tag.Origin,
		Degraded:     q.tag.Guessed(),
	}}
	if q.ID != "" {
		e.Time, e.Arrived = r.timeOf(q.Handoff), e.Time
	}
	if q.Session == "" && q.Previous != "" {
		previous, _ := r.Jobs.History.Get(q.Namespace, q.Previous)
		e.Follow(previous)
	}
	if q.Observed || len(q.Specialists) > 0 {
		r.triage(ctx, q, e)
		return e
	}
	if e.FromRegistry = q.Candidates == nil; q.Explore != nil && !*q.Explore {
		e.Explore = q.Explore
	}
	predictions := r.Planner.Predictions(ctx, q.Task.Text)
	r.Jobs.Ledger.View(q.Namespace, func(state *fold.State) {
		r.Rollout.Assign(state, e, func() string { return unitOf(ctx, q) })
		rollout.ApplyBudget(state, e)
		eligible := r.eligibility(state, q.Handoff, q.tag, e.Time)
		applyPredictedPriors(state, eligible.candidates, predictions)
		pick := r.pick(state, q, eligible, e.SuccessValue)
		if e.Loop = slices.Contains(q.tried, pick.Agent); e.Loop && q.BreakLoops {
			eligible = eligible.without(q.tried)
			pick = r.pick(state, q, eligible, e.SuccessValue)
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
func (r *Router) timeOf(h contract.Handoff) time.Time {
	if at, given := contract.TimeOfID(h.ID); given && at.Before(r.Now()) {
		return at
	}
	return r.Now().UTC()
}

// pick is the sidecar's own choice: the policy's, if it has the standing to choose.
func (r *Router) pick(state *fold.State, q question, f eligibility, successValue float64) core.Decision {
	request := core.Handoff{
		Skill:        q.tag.Skill,
		Context:      q.tag.Context,
		Candidates:   f.candidates,
		From:         q.From,
		Proposed:     q.Proposed,
		Explore:      q.Explore == nil || *q.Explore,
		SuccessValue: successValue,
		Attempts:     q.Attempts - len(q.failed),
		Failed:       q.failed,
	}
	pick := r.Beliefs.Policy.Decide(state.Evidence(q.From), request, r.rng)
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
func (r *Router) record(ctx context.Context, q question, e *history.Entry) {
	h, tag := q.Handoff, q.tag
	if e.ID, e.SenderWorked = h.ID, h.Worked; e.ID == "" {
		e.ID = r.ids.next(e.Time)
	}
	if r.Jobs.Erased(e) { // it is a late copy
		return
	}
	r.keepTask(q, e)
	r.Spans.Decision(ctx, e)
	r.Metrics.Decision(&e.Decision)
	r.Rollout.Count(e)
	r.sessions.note(h, tag, e.Chosen(), e.Time)
	r.Jobs.Open.Add(e, tag.Context, e.Time)
	if err := r.Jobs.Add(e, h.RequestID); err != nil {
		r.Log.Warn("could not record a decision", "id", e.ID, "error", err)
	}
	if h.Observed {
		r.Watcher.Touch(watch.KeyOf(e), true)
	}
	r.Hub.Decision(e)
}

// unitOf names the conversation that a question belongs to.
func unitOf(ctx context.Context, q question) string {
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
