package judging

import (
	"context"
	"errors"
	"sync"
	"time"

	"cadmas/plugins/sdk"
)

const (
	// maxCrashesAlone is how often a judge may die on a result that it grades
	// alone. Once may be chance.
	maxCrashesAlone = 2
	healthPoll      = 50 * time.Millisecond
)

// crashGuard keeps a result that crashes or hangs a judge from failing others.
// A crash ends every call under way and does not show which was the cause, so
// each of them is graded again while nothing else is.
type crashGuard struct {
	judge Judge
	// calls is held for reading by a first attempt, and for writing by a retry.
	calls sync.RWMutex
}

func (g *crashGuard) Judge(ctx context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	attempt := func(lock sync.Locker) (sdk.Verdict, error) {
		lock.Lock()
		defer lock.Unlock()
		for !g.judge.Healthy() {
			if !sleep(ctx, healthPoll) {
				return sdk.Verdict{}, ctx.Err()
			}
		}
		return g.judge.Judge.Judge(ctx, task, result)
	}
	verdict, err := attempt(g.calls.RLocker())
	for retries := 0; retries < maxCrashesAlone && processEnded(err); retries++ {
		verdict, err = attempt(&g.calls)
	}
	return verdict, err
}

// processEnded asks the error and not the judge's health, since the process may
// have been restarted already.
func processEnded(err error) bool {
	var ended interface{ ProcessEnded() }
	return errors.As(err, &ended)
}
