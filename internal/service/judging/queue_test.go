package judging_test

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/store"
	"cadmas/plugins/sdk"
)

func open(t *testing.T, kv store.KV, names ...string) *judging.Queue {
	t.Helper()
	judges := map[string]judging.Judge{}
	for _, name := range names {
		judges[name] = judging.Judge{Healthy: func() bool { return true }, Workers: 1}
	}
	q, err := judging.Open(kv, judges, time.Hour, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func job(judge string, n int) judging.Job {
	id := judge + strconv.Itoa(n)
	return judging.Job{Judge: judge, Digest: id, Outcome: contract.Outcome{ID: id}}
}

func TestAFullQueueRefusesForItsJudgeAloneAndDrainsInOrder(t *testing.T) {
	kv := store.Memory()
	q := open(t, kv, "a", "b")
	for n := range 1000 {
		if _, _, err := q.Add(job("a", n)); err != nil {
			t.Fatal(err)
		}
	}
	if _, _, err := q.Add(job("a", 1000)); !contract.JudgeQueueFull.Is(err) {
		t.Fatalf("got %v, want a full queue", err)
	}
	if _, _, err := q.Add(job("b", 0)); err != nil {
		t.Fatalf("the other judge got %v", err)
	}

	open(t, kv) // a start without the judge must lose nothing
	q = open(t, kv, "a")
	last, repeat, err := q.Add(job("a", 999))
	if err != nil || !repeat {
		t.Fatalf("the last job is not queued after a restart: %v", err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	settled := 0
	running.Go(func() {
		q.Run(ctx, func(_ context.Context, got judging.Job, _ sdk.Judge) (contract.Receipt, error) {
			if want := job("a", settled).Outcome.ID; got.Outcome.ID != want {
				t.Errorf("got %s, want %s", got.Outcome.ID, want)
			}
			settled++
			return contract.Receipt{}, nil
		})
	})
	<-last.Done
	stop()
	running.Wait()
	if _, repeat, err := open(t, kv, "a").Add(job("a", 0)); settled != 1000 || repeat || err != nil {
		t.Errorf("settled %d; the first is still queued: %v, %v", settled, repeat, err)
	}
}
