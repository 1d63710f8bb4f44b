package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// isFeedback reports whether an outcome is a score for a whole session.
func isFeedback(o contract.Outcome) bool {
	return o.Session != "" && o.Status == "" && o.Value() != nil
}

// keepFeedback stores a verdict on a session with its conversation, so that its
// credit follows the reading. id is that of the outcomes that credit it so far.
func (l *Learner) keepFeedback(r report, id string) error {
	f := &event.Feedback{
		Session: r.Session, ID: id, Given: l.Now().UnixNano(), Agent: r.Agent, Source: r.Source, Score: *r.Value(),
		Cost: r.Cost, Tokens: r.Tokens, LatencyMS: r.LatencyMS,
	}
	_, err := l.Jobs.Ledger.Append(r.Namespace, event.Event{Feedback: f})
	l.Watcher.Touch(watch.Key{Namespace: r.Namespace, Session: r.Session}, true)
	return err
}

// recredit gives a session's verdict to the jobs that the reading now says it is
// about, if those are not the ones that have it. Sidecars that do so at once store
// the same outcomes under the same id, which count once.
func (l *Learner) recredit(ctx context.Context, key watch.Key, f event.Feedback) error {
	r := report{implied: true, Outcome: contract.Outcome{
		Namespace: key.Namespace, ID: f.OutcomeID(), Session: key.Session, Agent: f.Agent, Source: f.Source, Score: &f.Score,
		Cost: f.Cost, Tokens: f.Tokens, LatencyMS: f.LatencyMS,
	}}
	all, err := l.Jobs.Decisions(contract.DecisionQuery{Namespace: key.Namespace, Session: key.Session})
	if err != nil {
		return err
	}
	about, unlock, err := l.lockJobs(r, all)
	if err != nil {
		return err
	}
	defer unlock()
	credited, err := l.Jobs.Ledger.ByID(key.Namespace, r.ID)
	if err != nil || slices.ContainsFunc(credited, func(e ledger.Entry) bool { return e.Retracted }) {
		return err // an operator has taken it back, or a later round has
	}
	has, since := map[string]bool{}, int64(math.MaxInt64)
	for _, e := range credited {
		for _, id := range e.Outcome.Decisions {
			has[id], since = true, min(since, e.Time)
		}
	}
	known := map[string]bool{}
	for _, id := range about.named {
		known[id] = true
	}
	for id := range has {
		if known[id] {
			continue
		}
		if dropped, err := l.Jobs.History.Reading(key.Namespace, id); dropped == nil {
			return err // the decision has expired or is still on its way, and keeps its credit
		}
	}
	about.jobs = slices.DeleteFunc(about.jobs, func(j job.Job) bool { return !has[j.ID] && (j.Asked() > f.Given || isRated(r, j)) })
	if len(about.jobs) == len(has) && !slices.ContainsFunc(about.jobs, func(j job.Job) bool { return !has[j.ID] }) {
		return nil
	}
	if len(credited) > 0 {
		retraction := &event.Retraction{IDs: []string{r.ID}, Since: since}
		f.Round++
		if _, err := l.Jobs.Ledger.Append(key.Namespace, event.Event{Retraction: retraction}, event.Event{Feedback: &f}); err != nil {
			return ignoreRefusal(err)
		}
		r.ID = f.OutcomeID()
	}
	credits, err := creditJobs(r, about.jobs, about)
	if len(credits) > 0 && err == nil {
		_, err = l.learn(ctx, r, credits)
	}
	return ignoreRefusal(err)
}

// isRated reports whether a job has a verdict that leaves no room for a report.
func isRated(r report, j job.Job) bool {
	j.Reports = slices.DeleteFunc(slices.Clone(j.Reports), func(e ledger.Entry) bool { return e.Retracted })
	earlier, _ := closedBy(r, j)
	return earlier != nil
}

func ignoreRefusal(err error) error {
	if contract.IsRefusal(err) {
		return nil
	}
	return err
}

// derivedFrom returns the outcomes that credit a session's verdict in later rounds.
func (l *Learner) derivedFrom(e ledger.Entry) (derived []ledger.Entry) {
	for _, key := range l.Watcher.Conversations(e.Event) {
		all, _ := l.Watcher.Feedback(key)
		for _, f := range all {
			if f.ID == e.Outcome.ID && f.Round > 0 {
				later, _ := l.Jobs.Ledger.ByID(e.Namespace, f.OutcomeID())
				derived = append(derived, later...)
			}
		}
	}
	return derived
}

// rereadAfter reads the conversations again in which outcomes were retracted by their ids.
func (l *Learner) rereadAfter(ctx context.Context, r contract.Retraction) {
	for _, id := range r.IDs {
		stored, _ := l.Jobs.Ledger.ByID(r.Namespace, id)
		for _, e := range stored {
			for _, key := range l.Watcher.Conversations(e.Event) {
				l.Watcher.Touch(key, true)
				_ = l.Read(ctx, key) // the next change reads it again
			}
		}
	}
}

// readAfter has the conversations of an outcome's jobs read again: at once if it
// may have resolved a request, so that whoever reported it sees the findings.
func (l *Learner) readAfter(ctx context.Context, r report, about subject) (err error) {
	var keys []watch.Key
	for _, j := range about.jobs {
		if key := watch.KeyOf(j.Entry); watch.IsHop(j.Entry) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if len(j.Specialists) > 0 && (r.Status == contract.Finished || r.succeeded()) {
			l.Replied(j.Namespace, j.Session)
		}
	}
	for _, key := range keys {
		if l.Watcher.Touch(key, true); r.Status == contract.Finished || r.Value() != nil {
			err = cmp.Or(err, l.Read(ctx, key))
		}
	}
	return err
}
