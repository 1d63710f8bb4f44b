package learn

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// Where users report only what went wrong, every agent would seem always to fail.
// There a job that nobody has complained of counts as a success, once a later job
// has had a complaint: by then its own would probably have come. That needs no
// timer, however long users take, and a complaint that still comes replaces it.

// maxSilentJobs bounds those that one complaint settles.
const maxSilentJobs = 1000

// silence remembers, for each skill of a namespace, the decision up to which jobs
// are settled. After a restart the latest are looked at again.
type silence struct {
	mu    sync.Mutex
	marks map[[2]string]string
}

// advance returns the mark as it was.
func (s *silence) advance(e *history.Entry) (mark string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.marks == nil {
		s.marks = map[[2]string]string{}
	}
	key := [2]string{e.Namespace, e.Skill}
	mark = s.marks[key]
	s.marks[key] = max(mark, e.ID)
	return mark
}

// countSilence follows the credits of an outcome. The caller holds no job's lock.
func (l *Learner) countSilence(ctx context.Context, credits []*credit) {
	for _, c := range credits {
		if c.job.Entry == nil || c.plan != nil || !c.Learned || *c.Score >= contract.PassMark {
			continue
		}
		var only bool
		l.Jobs.Ledger.View(c.job.Namespace, func(state *fold.State) { only = state.Trends.OnlyComplaints(c.Skill) })
		if !only {
			continue
		}
		if err := l.settleBefore(context.WithoutCancel(ctx), c.job.Entry); err != nil {
			l.Log.Warn("could not count the jobs that nobody complained of", "namespace", c.job.Namespace, "error", err)
		}
	}
}

func (l *Learner) settleBefore(ctx context.Context, complained *history.Entry) error {
	mark := l.silence.advance(complained)
	var earlier []*history.Entry
	_, err := l.Jobs.History.Search(contract.DecisionQuery{Namespace: complained.Namespace, Skill: complained.Skill, Cursor: complained.ID}, func(e *history.Entry) (bool, error) {
		if e.ID > mark && e.Skill == complained.Skill {
			earlier = append(earlier, e)
		}
		return e.ID <= mark || len(earlier) == maxSilentJobs, nil
	})
	if err != nil {
		return err
	}
	var all errgroup.Group // side by side, so that they share commits
	all.SetLimit(64)
	for _, e := range slices.Backward(earlier) {
		o := contract.Outcome{Namespace: e.Namespace, DecisionID: e.ID, Success: new(true), Source: contract.FromSilence}
		if mark == "" { // these belong among the first complaints, and after them would look like a change
			o.OccurredAt = contract.TimeOf(l.Now().Add(e.Time.Sub(complained.Time)))
		}
		all.Go(func() error {
			silent, err := l.isSilent(e)
			if silent {
				_, err = l.take(ctx, report{Outcome: o, implied: true})
			}
			return ignoreRefusal(err)
		})
	}
	return all.Wait()
}

// isSilent reports whether an agent worked on a job and nobody has said, or is about to say, how well.
func (l *Learner) isSilent(e *history.Entry) (bool, error) {
	j, err := l.Jobs.Load(e)
	judging := l.Jobs.History.Judging(e.Namespace, e.ID)
	if err != nil || j.Verdict() != nil || judging != nil && judging.State == contract.JudgingPending {
		return false, err
	}
	jobs := []job.Job{j}
	if e.Session != "" {
		jobs, err = l.Jobs.Conversation(contract.DecisionQuery{Namespace: e.Namespace, Session: e.Session, Since: contract.TimeOf(e.Time)})
	}
	return err == nil && slices.ContainsFunc(job.WorkedOn(jobs, true), func(other job.Job) bool { return other.ID == e.ID }), err
}
