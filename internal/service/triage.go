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
	"cadmas/internal/service/job"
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
	if s.embedder != nil {
		f.Embedding = s.embedder.embed(ctx, text, s.now())
	}
	return &f
}

// triage answers a question among specialists: with the framework's own choice,
// unless the sidecar is sure of another and is free to act.
func (s *Service) triage(ctx context.Context, q question, e *history.Entry) {
	if len(q.Specialists) > 1 {
		e.Features = s.features(ctx, q.Task.Text)
	}
	s.ledger.View(q.Namespace, func(state *fold.State) {
		s.assign(ctx, state, q, e)
		e.Revisions, e.StatedValue = map[string]string{}, e.SuccessValue
		if e.Features != nil {
			e.Triage, e.Ineligible = s.opinion(state, q, *e.Features)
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
		Request:       triage.Request{Features: features, From: q.From, Specialists: state.Specialists(q.Specialists), Proposed: q.Proposed},
		Text:          clip(q.Task.Text, taggedText),
		MinConfidence: s.settings.Triage.MinConfidence,
	}
	a := state.Triage().Decide(ask)
	if a.Agent == "" {
		return nil, nil
	}
	t := &contract.Triage{Agent: a.Agent, Confidence: a.Confidence, Threshold: a.Threshold, Sure: a.Sure, Words: a.Words}
	if q.Proposed != "" && (q.Observed || s.controls(state).Mode == contract.Shadow) {
		// Where the sidecar only watches, it also says whether the call was needed.
		ask.Proposed, ask.Text = "", ""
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
			a := state.Triage().Decide(triage.Question{Request: triage.Request{Features: *features, Specialists: state.Specialists(state.Resolvers())}})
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

// storeLabel teaches triage where a decision's request belonged. A decision has
// one label, which only an outcome that names the resolver can correct.
func (s *Service) storeLabel(r report, cause string, turn job.Turn) error {
	j := turn.Job
	if j.Features == nil || !slices.Contains(j.Specialists, turn.Right) {
		return nil
	}
	var events []event.Event
	for _, e := range j.Reports {
		switch o := e.Outcome; {
		case o.Label == nil, e.Retracted && o.Because != cause:
		case e.Retracted, r.Agent == "", o.Agent == turn.Right && (o.Label.Confirmed || r.Source != contract.FromHuman):
			return nil
		default:
			events = append(events, event.Event{Retraction: &event.Retraction{IDs: []string{o.ID}, Since: e.Time}})
		}
	}
	var accounting *event.Accounting
	if j.Agent != nil {
		accounting = s.accountingOf(j, turn.Right)
	}
	acted := j.Reason == contract.LearnedTriage
	label := &event.Label{
		Features: *j.Features, Specialists: j.Specialists, Proposed: j.Proposed,
		Confirmed: !acted || turn.Right != j.Chosen() || r.Source == contract.FromHuman,
		Answer:    cmp.Or(j.Recommended, j.Chosen()),
		Taken:     j.Chosen(),
		Unlearned: r.learningOff || !s.learning(j.Namespace),
	}
	if acted && j.Proposed == "" {
		label.WithoutCall = j.Chosen()
	} else if j.Triage != nil {
		label.WithoutCall = j.Triage.WithoutCall
	}
	events = append(events, event.Event{Outcome: &event.Outcome{
		ID: "label-" + digest([]any{j.ID, turn.Right, label.Confirmed}), Decisions: []string{j.ID}, Cell: core.Cell{Agent: turn.Right}, Observer: j.From,
		Interim: true, Because: cause, Label: label, Accounting: accounting,
	}})
	_, err := s.ledger.Append(j.Namespace, events...)
	return err
}
