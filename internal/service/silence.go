package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/history"
)

// countSilence turns jobs that nobody has complained of into successes, until ctx
// ends. Where users report only what went wrong, every agent would seem to fail.
func (s *Service) countSilence(ctx context.Context) {
	for tick := time.Tick(min(s.settings.SilenceIsSuccess/4, time.Minute)); ; {
		if err := s.sweepSilence(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not count silent jobs as successes, and will try again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// sweepSilence covers the decisions that have come of age since the last sweep.
// The first starts now: a backlog of successes would look like a sudden change.
func (s *Service) sweepSilence(ctx context.Context) error {
	until := s.now().Add(-s.settings.SilenceIsSuccess)
	since, err := s.history.Swept()
	if err != nil {
		return err
	}
	namespaces, err := s.history.Namespaces(contract.MaxNamespaces)
	for _, namespace := range namespaces {
		q := contract.DecisionQuery{Namespace: namespace, Since: contract.TimeOf(cmp.Or(since, until)), Until: contract.TimeOf(until)}
		for more := true; more && err == nil; more = q.Cursor != "" {
			var due []*history.Entry
			q.Cursor, err = s.history.Search(q, func(e *history.Entry) (bool, error) {
				// In a fleet, each sidecar sees to its own decisions.
				if !e.Shared && !e.Time.After(until) && !e.Time.Before(q.Since.Value()) {
					due = append(due, e)
				}
				return len(due) == contract.MaxIDs, nil
			})
			err = cmp.Or(err, s.assumeSuccess(ctx, due))
		}
	}
	if err != nil {
		return err
	}
	return s.history.SetSwept(until)
}

// assumeSuccess reports the jobs side by side, so that they share commits.
func (s *Service) assumeSuccess(ctx context.Context, decisions []*history.Entry) error {
	var all errgroup.Group
	all.SetLimit(64)
	for _, e := range decisions {
		all.Go(func() error {
			if silent, err := s.isSilent(e); !silent {
				return err
			}
			o := contract.Outcome{Namespace: e.Namespace, DecisionID: e.ID, Success: new(true), Source: contract.FromSilence}
			if _, err := s.take(ctx, report{Outcome: o}); !contract.IsRefusal(err) {
				return err
			}
			return nil
		})
	}
	return all.Wait()
}

// isSilent reports whether an agent worked on a job and nobody has said, or is about to say, how well.
func (s *Service) isSilent(e *history.Entry) (bool, error) {
	j, err := s.jobs.Load(e)
	judging := s.history.Judging(e.Namespace, e.ID)
	if err != nil || j.Verdict() != nil || judging != nil && judging.State == contract.JudgingPending {
		return false, err
	}
	jobs := []job.Job{j}
	if e.Session != "" {
		later, err := s.jobs.Conversation(contract.DecisionQuery{Namespace: e.Namespace, Session: e.Session, Since: contract.TimeOf(e.Time)})
		if err != nil {
			return false, err
		}
		jobs = later
	}
	return slices.ContainsFunc(job.WorkedOn(jobs, true), func(other job.Job) bool { return other.ID == e.ID }), nil
}
