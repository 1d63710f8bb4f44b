package learn

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/lock"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/ledger"
)

// refoldTimeout is how long a retraction's answer waits for beliefs to show it.
const refoldTimeout = 5 * time.Second

// maxReassessments bounds the retractions that wait for a slower refold.
const maxReassessments = 64

// found is what a retraction takes back.
type found struct {
	*event.Retraction
	counts contract.Retracted
	agents []string
}

// count adds one outcome to the counts.
func (f *found) count(o *event.Outcome) {
	f.counts.Retracted++
	if source := o.VerdictSource(); source != "" && o.Score != nil {
		bySource := &f.counts.Successes
		if *o.Score < contract.PassMark {
			bySource = &f.counts.Failures
		}
		if *bySource == nil {
			*bySource = map[contract.Source]int{}
		}
		(*bySource)[source]++
	}
}

// Retract takes outcomes back. It returns once that is synced to disk.
func (l *Learner) Retract(ctx context.Context, r contract.Retraction) (contract.Retracted, error) {
	defer l.locks.Lock(lock.On(r.Namespace, "retraction", ""))()
	find := l.findByTime
	if len(r.IDs) > 0 {
		find = l.findByID
	}
	taken, err := find(r)
	if err != nil || r.DryRun {
		return taken.counts, err
	}
	if _, err := l.Jobs.Ledger.Append(r.Namespace, event.Event{Retraction: taken.Retraction}); err != nil {
		return contract.Retracted{}, err
	}
	l.rereadAfter(ctx, r)
	reassess := func(ctx context.Context) {
		if !l.Jobs.Ledger.Settled(ctx, r.Namespace) {
			return
		}
		if err := l.reassessAfterRetraction(ctx, r.Namespace, taken.Since, taken.agents); err != nil {
			l.Log.Warn("could not assess again the verdicts that rested on retracted outcomes", "error", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, refoldTimeout)
	defer cancel()
	if taken.counts.Applied = l.Jobs.Ledger.Settled(ctx, r.Namespace); taken.counts.Applied {
		reassess(ctx)
	} else {
		select {
		case l.reassessments <- reassess:
		default:
			l.Log.Warn("too many retractions wait, so verdicts that rested on this one's outcomes stay as they are", "namespace", r.Namespace)
		}
	}
	return taken.counts, nil
}

func (l *Learner) findByID(r contract.Retraction) (found, error) {
	retraction := &event.Retraction{IDs: slices.Compact(slices.Sorted(slices.Values(r.IDs))), Since: math.MaxInt64}
	taken := found{Retraction: retraction}
	for _, id := range slices.Clone(retraction.IDs) {
		stored, err := l.Jobs.Ledger.ByID(r.Namespace, id)
		if err != nil {
			return found{}, err
		}
		if len(stored) == 0 {
			return found{}, l.noSuchOutcome(r.Namespace, id)
		}
		for _, e := range stored {
			taken.agents = append(taken.agents, e.Outcome.Agent)
			retraction.Since = min(retraction.Since, e.Time)
			for _, derived := range l.derivedFrom(e) {
				retraction.IDs, retraction.Since = append(retraction.IDs, derived.Outcome.ID), min(retraction.Since, derived.Time)
			}
		}
		if at := slices.IndexFunc(stored, func(e ledger.Entry) bool { return !e.Retracted }); at >= 0 {
			taken.count(stored[at].Outcome)
		}
	}
	return taken, nil
}

func (l *Learner) noSuchOutcome(namespace, id string) error {
	if strings.HasPrefix(id, contract.WrongTurnID("")) {
		return contract.OutcomeNotFound.Errorf("ids has %q, which is a wrong turn and no verdict; dismiss it with POST /v1/reviews", id)
	}
	if outcomes, _ := l.Jobs.Ledger.ByDecision(namespace, id); len(outcomes) > 0 {
		return contract.OutcomeNotFound.Errorf("ids has %q, which is a decision; its outcome is %q", id, outcomes[len(outcomes)-1].Outcome.ID)
	}
	if l.Jobs.Ledger.HasExpired(namespace) {
		return contract.BeyondHorizon.Errorf("ids has %q, which is unknown or older than the retention of %v; retract only later outcomes",
			id, l.Retention)
	}
	return contract.OutcomeNotFound.Errorf("ids has %q, which is no outcome in namespace %q; use the id from its receipt", id, namespace)
}

func (l *Learner) findByTime(r contract.Retraction) (found, error) {
	retraction := &event.Retraction{Agent: r.Agent, Since: unixNano(r.Since.Value()), Until: math.MaxInt64 - 1, Verdicts: true, Source: r.Source}
	if r.Until != "" {
		retraction.Until = unixNano(r.Until.Value())
	}
	var err error
	l.Jobs.Ledger.View(r.Namespace, func(state *fold.State) {
		if !state.Knows(r.Agent) {
			err = contract.NoSuchAgent(r.Namespace, r.Agent, slices.Sorted(maps.Keys(state.Seen)))
		}
	})
	taken := found{Retraction: retraction, agents: []string{r.Agent}}
	scanErr := l.Jobs.Ledger.Outcomes(r.Namespace, retraction.Since, retraction.Until, func(e ledger.Entry) error {
		if e.Outcome.Agent == r.Agent {
			err = nil // all of its outcomes may have been retracted already
			if !e.Retracted && retraction.Covers(e.Time, e.Outcome.VerdictSource()) {
				taken.count(e.Outcome)
			}
		}
		return nil
	})
	return taken, cmp.Or(scanErr, err)
}

// unixNano clamps t to the times that an event can have.
func unixNano(t time.Time) int64 {
	return min(max(int64(t.Sub(time.Unix(0, 0))), 0), math.MaxInt64-1)
}
