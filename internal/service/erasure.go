package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
)

// erasureTimeout is how long an erasure's answer waits for triage to show it.
const erasureTimeout = 5 * time.Second

// DeleteSession erases a conversation: its steps, its decisions, its results that
// wait, and what triage learned from it. Beliefs keep its scores. It returns once
// the erasure is synced to disk, whether or not this sidecar knew the session.
func (s *Service) DeleteSession(ctx context.Context, r contract.Erasure) error {
	if err := r.Validate(); err != nil {
		return err
	}
	namespace := contract.NamespaceOf(r.Namespace)
	ids, err := s.jobs.History.OfSession(namespace, r.Session)
	if err != nil {
		return err
	}
	erasure, err := s.jobs.Ledger.Erase(namespace, r.Session, ids[max(0, len(ids)-contract.MaxSteps):])
	if err != nil {
		return err
	}
	if err := s.forget(namespace, erasure); err != nil {
		return err
	}
	soon, cancel := context.WithTimeout(ctx, erasureTimeout)
	defer cancel()
	s.jobs.Ledger.Settled(soon, namespace)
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
		return s.jobs.Ledger.CheckStored(name)
	}
	until, err := s.jobs.Ledger.Delete(name)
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
			err = errors.Join(err, s.jobs.History.DeleteUntil(namespace, time.Unix(0, x.Until)))
		} else {
			err = errors.Join(err, s.forgetSession(namespace, x.Session))
		}
	}
	s.watcher.ForgetAll()
	s.embedder.Forget()
	return errors.Join(err, s.learner.DropErased())
}

// forgetSession spares what has happened in the session since. A reading makes
// anew the decisions that later steps still call for.
func (s *Service) forgetSession(namespace, session string) error {
	key := watch.Key{Namespace: namespace, Session: session}
	defer s.watcher.Lock(key)()
	s.router.Forget(namespace, session)
	ids, err := s.jobs.History.OfSession(namespace, session)
	for _, id := range ids {
		if d, _ := s.jobs.History.Get(namespace, id); d == nil || d.FromSteps || s.jobs.Erased(d) {
			s.jobs.Open.Close(id)
			err = cmp.Or(err, s.jobs.History.DeleteDecision(namespace, session, id))
		}
	}
	s.watcher.Touch(key, true)
	return err
}

// finishErasures repeats those that a crash may have cut short.
func (s *Service) finishErasures() {
	for namespace, erasures := range s.jobs.Ledger.Erasures() {
		if err := s.forget(namespace, erasures...); err != nil {
			s.log.Error("could not finish an erasure; send it again", "namespace", namespace, "error", err)
		}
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
