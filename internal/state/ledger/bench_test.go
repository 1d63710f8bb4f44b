package ledger

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// scanTimer adds up the time that scans of the log take, which is that of folds.
type scanTimer struct {
	store.KV
	total atomic.Int64
}

func (s *scanTimer) Scan(r store.Range, visit func(string, []byte) error) error {
	defer func(start time.Time) { s.total.Add(int64(time.Since(start))) }(time.Now())
	return s.KV.Scan(r, visit)
}

// BenchmarkLateOutcomes reports one outcome each second, a minute late, into a
// namespace of 15,000. Run it with -benchtime 60x.
func BenchmarkLateOutcomes(b *testing.B) {
	kv := &scanTimer{KV: onBadger(b)}
	l, err := Open(kv, Options{Horizon: horizon, Now: time.Now, Log: slog.Default()})
	if err != nil {
		b.Fatal(err)
	}
	add := func(events ...event.Event) {
		if _, err := l.Append("n", events...); err != nil {
			b.Fatal(err)
		}
	}
	for n := range 30 {
		events := make([]event.Event, 500)
		for i := range events {
			events[i] = scored(fmt.Sprint(n, "-", i), fmt.Sprint(i%10), 1)
		}
		add(events...)
	}
	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() { l.Run(ctx) })
	for n := 0; b.Loop(); n++ {
		late := scored(fmt.Sprint("late-", n), "0", 1)
		late.Time = time.Now().Add(-time.Minute).UnixNano()
		add(late)
		time.Sleep(time.Second)
	}
	stop()
	running.Wait()
	b.ReportMetric(100*float64(kv.total.Load())/float64(b.Elapsed()), "%-of-time-folding")
}
