package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/propagation"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

const (
	earlyPrefix = "early/" // + namespace + id, in the synced store
	// maxEarlyBytes bounds the outcomes that wait, which are in memory too.
	maxEarlyBytes = 32 << 20
	// earlyBatch is how many are learned at once, so that they share commits.
	earlyBatch = 256
)

// early is an outcome that reached this sidecar before its decision did.
type early struct {
	Outcome     contract.Outcome `json:"outcome"`
	Since       time.Time        `json:"since"`
	TraceParent string           `json:"traceparent,omitempty"`

	key    string
	size   int
	sought time.Time
}

// earlyOutcomes keeps them on disk until they can be learned.
type earlyOutcomes struct {
	kv   store.KV
	wake chan struct{}

	mu    sync.Mutex
	byKey map[string]*early
	// Each is under one decision that it lacks, or in ready, or being learned.
	lacking        map[Ref][]*early
	ready          []*early
	bytes, dropped int
}

func openEarly(kv store.KV) (*earlyOutcomes, error) {
	q := &earlyOutcomes{kv: kv, wake: make(chan struct{}, 1), byKey: map[string]*early{}, lacking: map[Ref][]*early{}}
	return q, kv.Scan(store.Range{Prefix: earlyPrefix}, func(key string, data []byte) error {
		e := &early{key: key, size: len(data)}
		if err := json.Unmarshal(data, e); err != nil {
			return fmt.Errorf("read an outcome that waits for its decision: %w", err)
		}
		q.byKey[key], q.ready, q.bytes = e, append(q.ready, e), q.bytes+e.size
		return nil
	})
}

// hold stores an outcome until its decisions arrive. It answers notFound if they
// cannot, or if there is no room, and the caller can then send it standing alone.
func (s *Service) hold(ctx context.Context, o contract.Outcome, notFound error) (contract.Receipt, error) {
	if slices.ContainsFunc(decisionIDs(o), func(id string) bool { return !s.mayArrive(id) }) {
		return contract.Receipt{}, notFound
	}
	o.Wait = false
	id, carrier := s.outcomeID(o), propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	e := &early{Outcome: o, Since: s.ledger.Now(), TraceParent: carrier[traceParent], key: earlyPrefix + o.Namespace + "\x00" + id}
	data, err := json.Marshal(e)
	if err != nil {
		return contract.Receipt{}, err
	}
	e.size = len(data)

	q, receipt := s.early, contract.Receipt{ID: id, Pending: true, Score: o.Value(), Status: o.Status, Credits: []contract.Credit{}}
	defer s.locks.lock(lockKey{o.Namespace, "early", id})()
	q.mu.Lock()
	earlier, full := q.byKey[e.key], q.bytes+e.size > maxEarlyBytes
	q.mu.Unlock()
	switch {
	case earlier != nil && digest(earlier.Outcome) == digest(o):
		receipt.Duplicate = true
		return receipt, nil
	case earlier != nil:
		return contract.Receipt{}, contract.OutcomeConflict.Errorf("id %q belongs to another outcome, which waits for its decision; use a new id", id)
	case full:
		return contract.Receipt{}, notFound
	}
	if err := q.kv.Write([]store.Change{{Key: e.key, Value: data}}); err != nil {
		return contract.Receipt{}, contract.StorageUnavailable.Errorf("nothing was stored, so send it again later: %v", err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.byKey[e.key], q.bytes = e, q.bytes+e.size
	s.file(e)
	return receipt, nil
}

// mayArrive reports whether a sidecar can have made this id within the retention.
func (s *Service) mayArrive(id string) bool {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.Version() != 7 || parsed.String() != id {
		return false
	}
	return time.Since(time.Unix(parsed.Time().UnixTime())).Abs() < s.settings.Retention
}

// file needs the lock of s.early, so that no decision arrives unnoticed.
func (s *Service) file(e *early) {
	q := s.early
	for _, id := range decisionIDs(e.Outcome) {
		ref := Ref{e.Outcome.Namespace, id}
		if _, found := (Member{s: s}).Recall(ref); !found {
			q.lacking[ref] = append(q.lacking[ref], e)
			return
		}
	}
	q.makeReady(e)
}

func (q *earlyOutcomes) makeReady(some ...*early) {
	if q.ready = append(q.ready, some...); len(some) > 0 {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
}

// release follows the arrival of a decision.
func (q *earlyOutcomes) release(r Ref) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.makeReady(q.lacking[r]...)
	delete(q.lacking, r)
}

// Waiting returns how many outcomes wait for a decision, and how many were given up.
func (m Member) Waiting() (waiting, dropped int) {
	q := m.s.early
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.byKey), q.dropped
}

// Overdue returns about limit decisions that outcomes have waited for too long.
// Each comes up less often as it gets older.
func (m Member) Overdue(limit int) (refs []Ref) {
	q, now := m.s.early, m.s.ledger.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	for ref, list := range q.lacking {
		e := list[0]
		switch age := now.Sub(e.Since); {
		case age > m.s.settings.Retention:
			q.makeReady(list...)
			delete(q.lacking, ref)
		case len(refs) < limit && age > time.Second && now.Sub(e.sought) > min(age/4, 10*time.Minute):
			e.sought = now
			for _, id := range decisionIDs(e.Outcome) {
				refs = append(refs, Ref{ref.Namespace, id})
			}
		}
	}
	return refs
}

// LearnEarly learns the outcomes whose decisions have arrived, until ctx ends.
func (m Member) LearnEarly(ctx context.Context) {
	q := m.s.early
	for ctx.Err() == nil {
		q.mu.Lock()
		n := min(len(q.ready), earlyBatch)
		some := q.ready[:n:n]
		q.ready = q.ready[n:]
		q.mu.Unlock()

		wake, pause := q.wake, (<-chan time.Time)(nil)
		if n > 0 {
			err := m.s.learnEarly(ctx, some)
			if err == nil {
				continue
			}
			m.s.log.Warn("could not learn outcomes that waited for their decisions, and will try again", "error", err)
			wake, pause = nil, time.After(time.Second)
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-pause:
		}
	}
}

// learnEarly returns an error that is the sidecar's own, such as a full disk.
func (s *Service) learnEarly(ctx context.Context, some []*early) (failure error) {
	errs := make([]error, len(some))
	var all sync.WaitGroup
	for i, e := range some {
		all.Go(func() {
			o := e.Outcome
			o.HeldSince = e.Since
			_, errs[i] = s.outcome(propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParent: e.TraceParent}), o)
		})
	}
	all.Wait()

	q := s.early
	var done []store.Change
	q.mu.Lock()
	for i, e := range some {
		switch err := errs[i]; {
		case err == nil:
		case contract.ProblemOf(err).Status >= http.StatusInternalServerError:
			failure = err
			s.file(e)
			continue
		case contract.DecisionNotFound.Is(err) && s.ledger.Now().Sub(e.Since) <= s.settings.Retention:
			s.file(e)
			continue
		default:
			q.dropped++
			s.log.Warn("an outcome that waited for its decision was refused", "namespace", e.Outcome.Namespace, "error", err)
		}
		delete(q.byKey, e.key)
		q.bytes -= e.size
		done = append(done, store.Change{Key: e.key})
	}
	q.mu.Unlock()
	return cmp.Or(failure, q.kv.Write(done)) // one that stays is a repeat after a restart
}
