package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/service/notify"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
	"cadmas/internal/telemetry"
)

// readEvery is how often the conversations that have changed are looked for.
const readEvery = 50 * time.Millisecond

// Steps stores what happened in a conversation, and reads it again. It returns
// once the steps are synced to disk and their findings can be seen.
func (s *Service) Steps(ctx context.Context, in contract.Steps) (contract.StepsReceipt, error) {
	if err := in.Validate(); err != nil {
		return contract.StepsReceipt{}, err
	}
	defer s.metrics.Took("steps", time.Now())
	in.Namespace = contract.NamespaceOf(in.Namespace)
	if err := s.learner.DropTaught(&in); err != nil || len(in.Steps) == 0 {
		return contract.StepsReceipt{}, err
	}
	s.placeInTrace(ctx, &in)
	change, err := s.watcher.Add(ctx, in)
	if err != nil {
		return contract.StepsReceipt{}, err
	}
	s.act(ctx, change)
	return contract.StepsReceipt{Stored: len(change.Steps)}, nil
}

// placeInTrace puts the steps that name no trace in the caller's or, if it has none, in the session's.
func (s *Service) placeInTrace(ctx context.Context, in *contract.Steps) {
	var traceID, spanID string
	caller := trace.SpanContextFromContext(ctx)
	if caller.IsValid() && !in.Traced {
		traceID, spanID = caller.TraceID().String(), caller.SpanID().String()
	} else if s.spans.On {
		traceID = telemetry.SessionTrace(in.Namespace, in.Session).String()
	}
	in.Steps = slices.Clone(in.Steps)
	for i := range in.Steps {
		if step := &in.Steps[i]; step.TraceID == "" {
			step.TraceID, step.SpanID, step.Unsampled = traceID, spanID, spanID != "" && !caller.IsSampled()
		}
	}
}

// Review stores a person's word on whose job a request was, and returns its decision as it then stands.
func (s *Service) Review(ctx context.Context, r contract.Review) (contract.Record, error) {
	if err := r.Validate(); err != nil {
		return contract.Record{}, err
	}
	r.Namespace = contract.NamespaceOf(r.Namespace)
	var change watch.Change
	err := s.jobs.Await(ctx, func() (err error) {
		change, err = s.watcher.Review(ctx, r)
		return err
	})
	if err != nil {
		return contract.Record{}, err
	}
	s.act(ctx, change)
	// Triage should have unlearned a false lesson before it answers again.
	soon, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	s.jobs.Ledger.Settled(soon, r.Namespace)
	return s.Decision(ctx, r.Namespace, r.DecisionID)
}

// reviewTimeout is how long a review's answer waits for triage to show it.
const reviewTimeout = 500 * time.Millisecond

// Session returns a conversation's steps.
func (s *Service) Session(_ context.Context, namespace, session string) (contract.Session, error) {
	if err := contract.CheckName("session", session); err != nil {
		return contract.Session{}, err
	}
	return s.watcher.Session(watch.Key{Namespace: contract.NamespaceOf(namespace), Session: session})
}

// readConversations reads those that have changed, until ctx ends.
func (s *Service) readConversations(ctx context.Context) {
	if err := s.watcher.Recover(); err != nil {
		s.log.Warn("could not look for conversations that a crash left unread", "error", err)
	}
	for tick := time.Tick(readEvery); ctx.Err() == nil; {
		by := time.Now()
		select {
		case <-ctx.Done():
			by = by.Add(time.Hour) // nothing is left unread
		case <-tick:
		}
		for _, key := range s.watcher.Due(by) {
			if err := s.read(context.WithoutCancel(ctx), key); err != nil {
				s.log.Warn("could not read a conversation", "namespace", key.Namespace, "error", err)
			}
		}
	}
}

func (s *Service) read(ctx context.Context, key watch.Key) error {
	change, err := s.watcher.Read(ctx, key)
	if err == nil {
		s.act(ctx, change)
	}
	return err
}

// act does what a reading calls for beyond the conversation itself. The steps are
// stored by then, so a failure here is no reason to send them again.
func (s *Service) act(ctx context.Context, change watch.Change) {
	if slices.ContainsFunc(change.Steps, func(step event.Step) bool { return step.Type == conversation.Reply }) {
		s.router.Replied(change.Namespace, change.Session)
	}
	s.metrics.Requests(change.Namespace, change.Requests)
	for _, w := range change.Work {
		if w.Began && w.FromSteps {
			s.metrics.Decision(&w.Decision)
			s.rollout.Count(w.Entry)
			s.hub.Decision(w.Entry)
		}
		if !change.Traced { // the program's own trace has its work
			s.spans.Work(ctx, w)
		}
	}
	for _, w := range change.WrongTurns {
		s.announceWrongTurn(ctx, w)
	}
	if err := s.learner.Follow(ctx, change); err != nil {
		s.log.Warn("could not learn all that a conversation's steps show", "namespace", change.Namespace, "error", err)
	}
}

// announceWrongTurn tells traces, metrics and subscribers of a sure one.
func (s *Service) announceWrongTurn(ctx context.Context, w watch.Work) {
	f, agent := *w.Reading.WrongTurn, cmp.Or(w.Chosen(), w.Proposed)
	s.spans.WrongTurn(ctx, w.Entry, f)
	s.metrics.WrongTurn(w.Namespace, w.From, agent, f.BetterAgent)
	s.wrongTurnsIn.Store(w.Namespace, true)
	s.hub.Outcome(notify.Stored{
		Namespace: w.Namespace,
		Outcome:   event.Outcome{ID: contract.WrongTurnID(w.ID), Decisions: []string{w.ID}, Observer: w.From, Status: contract.Passed},
		Credit:    contract.Credit{Agent: agent, Skill: w.Skill, Context: w.Context, Finding: f},
	})
}
