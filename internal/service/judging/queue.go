// Package judging keeps accepted results on disk until their judges have graded
// them.
package judging

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
	"cadmas/internal/state/store"
	"cadmas/plugins/sdk"
)

const (
	// The bounds hold for each judge, so a broken one does not shut out the others.
	maxJobs  = 1000
	maxBytes = 256 << 20

	keyPrefix = "judge/" // + an id that sorts by time
	format    = 1
)

// Judge grades results, several at once.
type Judge struct {
	sdk.Judge
	// Healthy is false while its process is down.
	Healthy func() bool
	Workers int
	// RunsCode says that the judge needs a result as it came, with nothing masked.
	RunsCode bool
}

// Job is an accepted result, with all that its verdict will need.
type Job struct {
	Format int    `json:"format"`
	Judge  string `json:"judge"`
	// Digest identifies the body of the request.
	Digest string `json:"digest"`
	// Outcome has its namespace and an id.
	Outcome contract.Outcome `json:"outcome"`
	// Decisions are copies, since the history is not synced.
	Decisions   []*history.Entry `json:"decisions,omitempty"`
	TraceParent string           `json:"traceparent,omitempty"`
	// Accepted is when the result came in, and LearningOff says that its namespace
	// was not learning then.
	Accepted    time.Time `json:"accepted,omitzero"`
	LearningOff bool      `json:"learning_off,omitempty"`
	Original    *Original `json:"original,omitempty"`
}

// Original is what an outcome had before masking changed it. Only the fact is
// stored, so after a restart its fields are nil.
type Original struct {
	Task   *contract.Task   `json:"-"`
	Result *contract.Result `json:"-"`
}

// claim is an outcome's id or a decision, which one job at a time may be about.
type claim struct{ namespace, kind, id string }

func (j Job) claims() []claim {
	claims := []claim{{j.Outcome.Namespace, "id", j.Outcome.ID}}
	for _, d := range j.Decisions {
		claims = append(claims, claim{d.Namespace, "decision", d.ID})
	}
	return claims
}

// Ticket stands for a job in memory. Receipt and Err may be read once Done is
// closed.
type Ticket struct {
	Done    chan struct{}
	Receipt contract.Receipt
	Err     error

	key, digest string
	size        int
	claims      []claim
	original    *Original
}

// Queue is safe for concurrent use.
type Queue struct {
	kv        store.KV
	retention time.Duration
	log       *slog.Logger
	lanes     map[string]*lane

	mu      sync.Mutex
	claimed map[claim]*Ticket
}

// lane is one judge's part of the queue.
type lane struct {
	judge   Judge
	waiting chan *Ticket
	// The queue's lock guards these. They count the jobs being graded too.
	jobs, bytes int
	failing     bool
}

// Open returns the queue in kv, whose writes must be synced. Jobs for a judge
// that is no longer configured stay there until the retention ends.
func Open(kv store.KV, judges map[string]Judge, retention time.Duration, log *slog.Logger) (*Queue, error) {
	q := &Queue{kv: kv, retention: retention, log: log, lanes: map[string]*lane{}, claimed: map[claim]*Ticket{}}
	for name, judge := range judges {
		q.lanes[name] = &lane{judge: judge, waiting: make(chan *Ticket, maxJobs)}
	}
	stranded := 0
	err := kv.Scan(store.Range{Prefix: keyPrefix}, func(key string, data []byte) error {
		var job Job
		if json.Unmarshal(data, &job) != nil || job.Format > format || q.lanes[job.Judge] == nil {
			stranded++
		} else if t, _, err := q.reserve(job, key, len(data)); err != nil {
			stranded++
		} else {
			q.lanes[job.Judge].waiting <- t
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the results that wait for a judge: %w", err)
	}
	if stranded > 0 {
		log.Warn("results wait for a judge that is not configured; configure it again to have them graded", "results", stranded)
	}
	return q, nil
}

// Judges returns their names, sorted.
func (q *Queue) Judges() []string { return slices.Sorted(maps.Keys(q.lanes)) }

// HasJudges reports whether any is configured.
func (q *Queue) HasJudges() bool { return len(q.lanes) > 0 }

// RunsCode says that of a judge which is configured.
func (q *Queue) RunsCode(judge string) bool { return q.lanes[judge].judge.RunsCode }

// Drop erases the jobs that match. Each ends without a verdict when its turn comes.
func (q *Queue) Drop(match func(Job) bool) error {
	return q.kv.Scan(store.Range{Prefix: keyPrefix}, func(key string, data []byte) error {
		if job := (Job{}); json.Unmarshal(data, &job) == nil && match(job) {
			return q.kv.Write([]store.Change{{Key: key, Erase: true}})
		}
		return nil
	})
}

// Add returns once the job is on disk. For a repeat of a job that is still
// queued, it returns that one's ticket.
func (q *Queue) Add(job Job) (_ *Ticket, repeat bool, _ error) {
	job.Format = format
	data, err := json.Marshal(job)
	if err != nil {
		return nil, false, err
	}
	t, repeat, err := q.reserve(job, keyPrefix+uuid.Must(uuid.NewV7()).String(), len(data))
	if repeat || err != nil {
		return t, repeat, err
	}
	l := q.lanes[job.Judge]
	if err := q.kv.Write([]store.Change{{Key: t.key, Value: data, TTL: q.retention}}); err != nil {
		t.Err = contract.StorageUnavailable.Errorf("the result could not be stored: %v; send it again later", err)
		q.release(l, t)
		return nil, false, t.Err
	}
	l.waiting <- t
	return t, false, nil
}

func (q *Queue) reserve(job Job, key string, size int) (_ *Ticket, repeat bool, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := &Ticket{Done: make(chan struct{}), key: key, digest: job.Digest, size: size, claims: job.claims(), original: job.Original}
	for _, c := range t.claims {
		if earlier := q.claimed[c]; earlier != nil && earlier.digest == job.Digest {
			return earlier, true, nil
		} else if earlier != nil {
			return nil, false, contract.OutcomeConflict.Errorf("another result with the %s %q waits for its judge; let that one finish first", c.kind, c.id)
		}
	}
	l := q.lanes[job.Judge]
	if l.jobs >= maxJobs || l.bytes+size > maxBytes {
		return nil, false, contract.JudgeQueueFull.Errorf("judge %q is at its limit of %d waiting results or %d MiB; send this one again later",
			job.Judge, maxJobs, maxBytes>>20)
	}
	l.jobs, l.bytes = l.jobs+1, l.bytes+size
	for _, c := range t.claims {
		q.claimed[c] = t
	}
	return t, false, nil
}

func (q *Queue) release(l *lane, t *Ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l.jobs, l.bytes = l.jobs-1, l.bytes-t.size
	l.failing = contract.JudgeFailed.Is(t.Err)
	for _, c := range t.claims {
		delete(q.claimed, c)
	}
	close(t.Done)
}
