package route

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/rollout"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// triage answers a question among specialists: with the framework's own choice,
// unless the sidecar is sure of another and is free to act.
func (r *Router) triage(ctx context.Context, q question, e *history.Entry) {
	var features *triage.Features
	if len(q.Specialists) > 1 {
		features = r.Tagger.Features(ctx, q.Task.Text)
	}
	r.Jobs.Ledger.View(q.Namespace, func(state *fold.State) {
		r.Rollout.Assign(state, e, func() string { return unitOf(ctx, q) })
		e.Revisions, e.StatedValue = map[string]string{}, e.SuccessValue
		if features != nil {
			e.Triage, e.Ineligible = r.opinion(state, q, *features)
		}
		if !e.FromSteps && !q.DryRun && r.Privacy.Keeps(q.Task) {
			e.Opinion = state.Triage().Opinion(privacy.Clip(q.Task.Text, privacy.StoredText))
		}
		for _, name := range append([]string{q.From, q.Proposed}, q.Specialists...) {
			if agent, _ := state.Agent(name); agent.Revision != "" {
				e.Revisions[name] = agent.Revision
			}
		}
	})
	pick := core.Decision{Agent: q.Proposed, Reason: contract.TriageUnsure, Propensity: 1}
	switch t := e.Triage; {
	case !r.Privacy.StoreText:
		pick.Reason = contract.TriageOff
	case t == nil:
	case t.Sure && !q.DryRun && triage.Audited(auditKey(ctx, q, e.Time)):
		pick.Reason = contract.TriageAudit
	case t.Sure:
		pick.Agent, pick.Reason = t.Agent, contract.LearnedTriage
	case t.Agent == q.Proposed:
		pick.Reason = contract.TriageAgreed
	}
	if q.Observed {
		if pick.Reason == contract.LearnedTriage {
			e.Recommended, e.RecommendedReason = pick.Agent, pick.Reason
		}
		e.Agent, e.Delegated, e.Reason, e.Propensity, e.Candidates = &q.Proposed, q.Proposed != q.From, contract.Observed, 1, []contract.Candidate{}
	} else {
		answer(&e.Decision, pick)
	}
	e.NoOutcome = e.Agent == nil
	e.Loop = e.Agent != nil && slices.Contains(q.tried, e.Chosen())
}

// opinion asks the model. It is never sure of a specialist that cannot take the
// request, or that has had it from this sender already.
func (r *Router) opinion(state *fold.State, q question, features triage.Features) (*contract.Triage, []contract.Ineligible) {
	ask := triage.Question{
		Request:       triage.Request{Features: features, From: q.From, Specialists: state.Specialists(q.Specialists), Proposed: q.Proposed, Turn: q.turn},
		Text:          privacy.Clip(q.Task.Text, privacy.TaggedText),
		MinConfidence: r.MinConfidence,
	}
	a := state.Triage().Decide(ask)
	if a.Agent == "" {
		return nil, nil
	}
	t := &contract.Triage{Agent: a.Agent, Confidence: a.Confidence, Threshold: a.Threshold, Sure: a.Sure, Words: a.Words, FollowUp: a.FollowUp, Several: a.Several}
	if q.Proposed != "" && (q.Observed || r.Rollout.Controls(state).Mode == contract.Shadow) {
		// Where the sidecar only watches, it also says whether the call was needed.
		ask.Proposed = ""
		if alone := state.Triage().Decide(ask); alone.Sure {
			t.WithoutCall = alone.Agent
		}
	}
	agent, _ := state.Agent(a.Agent)
	var why string
	switch {
	case !a.Sure:
	case slices.Contains(q.Exclude, a.Agent):
		why = contract.Excluded
	case agent.Disabled:
		why = contract.Disabled
	case !state.OutageEnd(a.Agent, r.Jobs.Ledger.Now()).IsZero():
		why = contract.InOutage
	case slices.Contains(q.tried, a.Agent):
		why = contract.InLoop
	}
	if why == "" {
		return t, nil
	}
	t.Sure = false
	return t, []contract.Ineligible{{Agent: a.Agent, Reason: why}}
}

// auditKey is the same when a request is asked about again with a proposal, and
// differs between users who write the same.
func auditKey(ctx context.Context, q question, now time.Time) string {
	conversation := q.Session
	if sc := trace.SpanContextFromContext(ctx); conversation == "" && sc.IsRemote() {
		conversation = sc.TraceID().String()
	}
	return cmp.Or(conversation, now.Truncate(time.Minute).String()) + "\x00" + q.Task.Text
}

// Observe completes the decision of a job that steps told of, as that of an observed handoff.
func (r *Router) Observe(ctx context.Context, e *history.Entry, turn triage.Turn) {
	e.Policy, e.SuccessValue = r.Beliefs.Policy.Name(), r.SuccessValue
	r.triage(ctx, question{turn: turn, Handoff: contract.Handoff{
		Namespace: e.Namespace, Session: e.Session, Task: &contract.Task{Text: e.Text},
		Observed: true, From: e.From, Proposed: e.Proposed, Specialists: e.Specialists,
	}}, e)
}

// AccountLesson notes whether the namespace learns, and what the figures on triage need of a lesson.
func (r *Router) AccountLesson(key watch.Key, l *event.Lesson) {
	r.Jobs.Ledger.View(key.Namespace, func(state *fold.State) {
		if l.Unlearned = !*r.Rollout.Controls(state).Learning; l.Routing == nil {
			return
		}
		e := history.Entry{Decision: contract.Decision{Namespace: key.Namespace}}
		r.Rollout.Assign(state, &e, func() string { return key.Session })
		if l.Routing.Assignment = rollout.AssignmentOf(&e); l.Proposed != "" {
			alone := state.Triage().Decide(triage.Question{
				Request:       triage.Request{Features: l.Features, From: l.From, Specialists: state.Specialists(l.Specialists), Turn: l.Turn},
				MinConfidence: r.MinConfidence,
			})
			l.Routing.Savable = alone.Sure && alone.Agent == l.Resolver
		}
	})
}

// TagJob gives a job that steps told of its skill and context.
func (r *Router) TagJob(ctx context.Context, namespace string, task contract.Task) event.Tag {
	// Its span would be one more for each message, and the job's has the tag.
	t := r.Tagger.Tag(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), namespace, r.Privacy.Task(task), nil)
	return event.Tag{Skill: t.Skill, Context: t.Context.Labels(), Source: t.Origin.Source}
}
