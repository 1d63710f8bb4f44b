package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// DeleteSession erases a conversation: its steps, its decisions, its results that
// wait, and what triage learned from it. Beliefs keep its scores. It returns once
// the erasure is synced to disk, whether or not this sidecar knew the session.
func (s *Service) DeleteSession(ctx context.Context, r contract.Erasure) error {
	if err := r.Validate(); err != nil {
		return err
	}
	namespace := namespaceOf(r.Namespace)
	ids, err := s.history.OfSession(namespace, r.Session)
	if err != nil {
		return err
	}
	erasure, err := s.ledger.Erase(namespace, r.Session, ids[max(0, len(ids)-contract.MaxSteps):])
	if err != nil {
		return err
	}
	if err := s.forget(namespace, erasure); err != nil {
		return err
	}
	soon, cancel := context.WithTimeout(ctx, refoldTimeout)
	defer cancel()
	s.ledger.Settled(soon, namespace)
	return nil
}

// DeleteNamespace removes a namespace with its registry, its controls, all that it
// has learned and its decisions. Its name can then be used afresh.
func (s *Service) DeleteNamespace(ctx context.Context, name string) error {
	known, err := s.Namespaces(ctx)
	if err := cmp.Or(contract.CheckName("name", name), err); err != nil {
		return err
	}
	if !slices.ContainsFunc(known.Namespaces, func(n contract.Namespace) bool { return n.Name == name }) {
		return s.checkStored(name)
	}
	until, err := s.ledger.Delete(name)
	if err != nil {
		return err
	}
	return s.forget(name, event.Erasure{Until: until})
}

// forget carries out erasures in all that lies outside the log. One with no
// session is the namespace's deletion. It may be repeated.
func (s *Service) forget(namespace string, erasures ...event.Erasure) (err error) {
	for _, x := range erasures {
		if x.Session == "" {
			err = errors.Join(err, s.history.DeleteUntil(namespace, time.Unix(0, x.Until)))
		} else {
			err = errors.Join(err, s.forgetSession(namespace, x.Session))
		}
	}
	s.watcher.Forget()
	s.embedder.Forget()
	if m, ok := s.peers.(Member); ok {
		m.Pending.Drop(s.isErasedOutcome)
	}
	return errors.Join(err, s.results.Drop(s.isErasedJob))
}

// forgetSession spares what has happened in the session since. A reading makes
// anew the decisions that later steps still call for.
func (s *Service) forgetSession(namespace, session string) error {
	defer s.locks.lock(lockKey{namespace, "session", session})()
	s.sessions.mu.Lock()
	s.sessions.recent.Remove(sessionKey{namespace, session})
	s.sessions.mu.Unlock()
	ids, err := s.history.OfSession(namespace, session)
	for _, id := range ids {
		if d, _ := s.history.Get(namespace, id); d == nil || d.FromSteps || s.isErased(d) {
			s.open.close(id)
			err = cmp.Or(err, s.history.DeleteDecision(namespace, session, id))
		}
	}
	s.watcher.Touch(watch.Key{Namespace: namespace, Session: session}, true)
	return err
}

// finishErasures repeats those that a crash may have cut short.
func (s *Service) finishErasures() {
	for namespace, erasures := range s.ledger.Erasures() {
		if err := s.forget(namespace, erasures...); err != nil {
			s.log.Error("could not finish an erasure; send it again", "namespace", namespace, "error", err)
		}
	}
}

func (s *Service) isErased(d *history.Entry) bool {
	at := d.Time
	if d.Arrival().Before(at) {
		at = d.Arrival()
	}
	return s.ledger.Erased(d.Namespace, d.Session, d.ID, at) || s.ledger.Deleted(d.Namespace, d.Arrival())
}

// isErasedOutcome judges by the ids of the decisions and by when the outcome came.
func (s *Service) isErasedOutcome(o contract.Outcome, came time.Time) bool {
	return s.ledger.Deleted(o.Namespace, came) || slices.ContainsFunc(o.Decisions(), func(id string) bool { return s.ledger.Erased(o.Namespace, "", id, came) })
}

func (s *Service) isErasedJob(j judging.Job) bool {
	return s.isErasedOutcome(j.Outcome, j.Accepted) || slices.ContainsFunc(j.Decisions, s.isErased)
}

// IsErased reports whether a decision or plan must be neither kept nor shared.
func (m Member) IsErased(shared SharedDecision) bool {
	if p := shared.Plan; p != nil {
		return m.s.isErased(p.AsDecision())
	}
	return shared.Decision != nil && m.s.isErased(shared.Decision)
}

// Discard gives up the outcomes that wait for an erased decision.
func (m Member) Discard(shared SharedDecision) {
	if d := shared.Decision; d != nil {
		m.Pending.Drop(func(o contract.Outcome, _ time.Time) bool {
			return o.Namespace == d.Namespace && slices.Contains(o.Decisions(), d.ID)
		})
	}
}

// forgetReceived carries out another sidecar's erasure or deletion.
func (s *Service) forgetReceived(e event.Event) {
	erasure := e.Erasure
	if e.Deletion != nil {
		erasure = &event.Erasure{Until: cmp.Or(e.Deletion.Until, e.Recorded)}
	}
	if err := s.forget(e.Namespace, *erasure); err != nil {
		s.log.Error("could not finish an erasure; the next start will", "namespace", e.Namespace, "error", err)
	}
}

// addDecision stores a decision, unless it is a late copy of one that was erased.
func (s *Service) addDecision(d *history.Entry, requestID string) error {
	if s.isErased(d) {
		return nil
	}
	err := s.history.Add(d, requestID)
	if s.isErased(d) { // the erasure came in between
		return s.history.DeleteDecision(d.Namespace, d.Session, d.ID)
	}
	return err
}
