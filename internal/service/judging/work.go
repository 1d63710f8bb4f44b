package judging

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
	"cadmas/plugins/sdk"
)

const storagePause = 5 * time.Second

// Settle grades a job with judge and learns the verdict. It may be called again
// for a job that it has settled, as after a crash.
type Settle func(ctx context.Context, job Job, judge sdk.Judge) (contract.Receipt, error)

// IsFinal tells an error of Settle that ends its job from one that is the
// sidecar's own, such as a full disk, after which the job is tried again.
func IsFinal(err error) bool {
	return contract.JudgeFailed.Is(err) || contract.IsRefusal(err)
}

// Run settles jobs, the oldest first, until ctx ends.
func (q *Queue) Run(ctx context.Context, settle Settle) {
	var workers sync.WaitGroup
	for _, l := range q.lanes {
		judge := &crashGuard{judge: l.judge}
		for range l.judge.Workers {
			workers.Go(func() {
				for ctx.Err() == nil {
					select {
					case t := <-l.waiting:
						q.work(ctx, l, t, judge, settle)
					case <-ctx.Done():
					}
				}
			})
		}
	}
	workers.Wait()
}

func (q *Queue) work(ctx context.Context, l *lane, t *Ticket, judge sdk.Judge, settle Settle) {
	for {
		job, err := q.load(t)
		if err == nil {
			t.Receipt, err = settle(ctx, job, judge)
		}
		if ctx.Err() != nil && err != nil {
			return // it is settled after the restart
		}
		if t.Err = err; err == nil {
			break
		}
		if IsFinal(err) {
			q.log.Error("a result got no outcome", "judge", job.Judge, "namespace", job.Outcome.Namespace, "id", job.Outcome.ID, "error", err)
			break
		}
		q.log.Warn("a verdict could not be stored, so its result stays queued", "error", err)
		if !sleep(ctx, storagePause) {
			return
		}
	}
	if err := q.kv.Write([]store.Change{{Key: t.key, Erase: true}}); err != nil {
		q.log.Warn("could not remove a settled result; the next start will", "error", err)
	}
	q.release(l, t)
}

func (q *Queue) load(t *Ticket) (job Job, _ error) {
	data, err := q.kv.Get(t.key)
	if err != nil {
		return job, err
	}
	if data == nil {
		return job, contract.BeyondHorizon.Errorf("the result %q was erased, or waited for its judge until the retention ended", t.claims[0].id)
	}
	err = json.Unmarshal(data, &job)
	job.Original = t.original
	return job, err
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Err names the judges that are down or failed on their last result.
func (q *Queue) Err() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	var problems []error
	for _, name := range q.Judges() {
		if l := q.lanes[name]; !l.judge.Healthy() {
			problems = append(problems, fmt.Errorf("%s is down, and %d results wait for it; the log says why", name, l.jobs))
		} else if l.failing {
			problems = append(problems, fmt.Errorf("%s failed on its last result; the log says why", name))
		}
	}
	return errors.Join(problems...)
}
