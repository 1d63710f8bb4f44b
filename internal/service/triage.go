package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// features returns what learned triage needs of a text. Its hashed terms could
// be reversed with a dictionary, so without store_text there are none.
func (s *Service) features(ctx context.Context, text string) *triage.Features {
	if !s.settings.StoreText {
		return nil
	}
	f := triage.Extract(clip(text, taggedText))
	if len(f.Terms) == 0 {
		return nil
	}
	f.Embedding = s.embed(ctx, text)
	return &f
}

// triage answers a question among specialists: with the framework's own choice,
// unless the sidecar is sure of another and is free to act.
func (s *Service) triage(ctx context.Context, q question, e *history.Entry) {
	var features *triage.Features
	if len(q.Specialists) > 1 {
		features = s.features(ctx, q.Task.Text)
	}
	s.ledger.View(q.Namespace, func(state *fold.State) {
		s.assign(ctx, state, q, e)
		e.Revisions, e.StatedValue = map[string]string{}, e.SuccessValue
		if features != nil {
			e.Triage, e.Ineligible = s.opinion(state, q, *features)
		}
		if !e.FromSteps && !q.DryRun && s.keeps(q.Task) {
			e.Opinion = state.Triage().Opinion(clip(q.Task.Text, storedText))
		}
		for _, name := range append([]string{q.From, q.Proposed}, q.Specialists...) {
			if agent, _ := state.Agent(name); agent.Revision != "" {
				e.Revisions[name] = agent.Revision
			}
		}
	})
	pick := core.Decision{Agent: q.Proposed, Reason: contract.TriageUnsure, Propensity: 1}
	switch t := e.Triage; {
	case !s.settings.StoreText:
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
func (s *Service) opinion(state *fold.State, q question, features triage.Features) (*contract.Triage, []contract.Ineligible) {
	ask := triage.Question{
		Request:       triage.Request{Features: features, From: q.From, Specialists: state.Specialists(q.Specialists), Proposed: q.Proposed, Turn: q.turn},
		Text:          clip(q.Task.Text, taggedText),
		MinConfidence: s.settings.Triage.MinConfidence,
	}
	a := state.Triage().Decide(ask)
	if a.Agent == "" {
		return nil, nil
	}
	t := &contract.Triage{Agent: a.Agent, Confidence: a.Confidence, Threshold: a.Threshold, Sure: a.Sure, Words: a.Words, FollowUp: a.FollowUp, Several: a.Several}
	if q.Proposed != "" && (q.Observed || s.controls(state).Mode == contract.Shadow) {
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
	case !state.OutageEnd(a.Agent, s.ledger.Now()).IsZero():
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

// routeTag gives a task the specialist that would resolve it as its skill.
func (s *Service) routeTag(ctx context.Context, namespace string, task contract.Task) tag {
	t := tag{skill: generalSkill, origin: contract.Tag{Source: contract.TagTriage}}
	if features := s.features(ctx, task.Text); features != nil {
		s.ledger.View(namespace, func(state *fold.State) {
			a := state.Triage().Decide(triage.Question{Request: triage.Request{Features: *features, Specialists: state.Specialists(state.Triage().Resolvers())}})
			if skill := contract.CleanSkill(a.Agent); a.Confidence > 0.5 && skill != contract.AnySkill {
				t.skill, t.origin.Confidence = skill, a.Confidence
			}
		})
	}
	return t
}

// labelAlone makes an outcome that stands alone teach triage too, if it names specialists.
func (s *Service) labelAlone(ctx context.Context, r report) *event.Label {
	if len(r.Specialists) == 0 || r.Status != contract.Finished && !r.succeeded() {
		return nil
	}
	features := s.features(ctx, r.Task.Text)
	if features == nil {
		return nil
	}
	return &event.Label{Features: *features, Specialists: r.Specialists, Proposed: r.Proposed, Confirmed: true, Unlearned: !s.learning(r.Namespace)}
}

// observe completes the decision of a job that steps told of, as that of an observed handoff.
func (s *Service) observe(ctx context.Context, e *history.Entry, turn triage.Turn) {
	e.Policy, e.SuccessValue = s.policy.Name(), s.settings.SuccessValue
	s.triage(ctx, question{turn: turn, Handoff: contract.Handoff{
		Namespace: e.Namespace, Session: e.Session, Task: &contract.Task{Text: e.Text},
		Observed: true, From: e.From, Proposed: e.Proposed, Specialists: e.Specialists,
	}}, e)
}

// accountLesson notes whether the namespace learns, and what the figures on triage need of a lesson.
func (s *Service) accountLesson(key watch.Key, l *event.Lesson) {
	s.ledger.View(key.Namespace, func(state *fold.State) {
		if l.Unlearned = !*s.controls(state).Learning; l.Routing == nil {
			return
		}
		var e history.Entry
		s.assign(context.Background(), state, question{Handoff: contract.Handoff{Namespace: key.Namespace, Session: key.Session}}, &e)
		if l.Routing.Assignment = assignmentOf(&e); l.Proposed != "" {
			alone := state.Triage().Decide(triage.Question{
				Request:       triage.Request{Features: l.Features, From: l.From, Specialists: state.Specialists(l.Specialists), Turn: l.Turn},
				MinConfidence: s.settings.Triage.MinConfidence,
			})
			l.Routing.Savable = alone.Sure && alone.Agent == l.Resolver
		}
	})
}
