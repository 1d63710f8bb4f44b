package e2e

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/state/store"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNoStart(t *testing.T, data string, want ...string) {
	t.Helper()
	output, err := testkit.Run(t, "serve", "--listen", "127.0.0.1:0", "--data", data)
	if wantAll(t, output, want...); err == nil || strings.Contains(output, "goroutine") {
		t.Errorf("got %v: %s", err, output)
	}
}

func TestAFolderThatCannotBeUsedStopsTheStartAndKeepsWhatItHolds(t *testing.T) {
	t.Parallel()
	s := start(t)
	teach(t, s, "a", 3, 1)
	wantNoStart(t, s.Data, "another sidecar is using the data folder")
	teach(t, s, "a", 1, 0)
	want := beliefs(t, s, "")
	must(t, s.Stop())

	tables, _ := filepath.Glob(filepath.Join(s.Data, "events", "*.sst"))
	for path, c := range map[string]struct{ text, want string }{
		filepath.Join(s.Data, "FORMAT"): {"2\n", "has format 2, and this sidecar reads up to 1; upgrade"},
		tables[0]:                       {"no longer a table", "is damaged: " + filepath.Base(tables[0])},
	} {
		good, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(c.text), 0o600))
		wantNoStart(t, s.Data, c.want)
		must(t, os.WriteFile(path, good, 0o600))
	}
	s = testkit.Start(t, testkit.Serve{Data: s.Data, Args: []string{"--policy", "cadmas"}})
	if got := beliefs(t, s, ""); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The binary's clock cannot be set, so the same service, in this process, lives
// through the jump forward. For the binary the clock has then jumped back.
func TestAClockThatJumpsAYearAheadAndBackLosesNothingAndStopsNothing(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	dir, err := store.Open(data, slog.Default())
	must(t, err)
	var jump time.Duration
	svc, err := service.New(service.DefaultSettings(), dir.Events(), dir.History(), service.Options{Now: func() time.Time { return time.Now().Add(jump) }})
	must(t, err)
	for i, at := range []time.Duration{0, 365 * 24 * time.Hour, 0} {
		jump = at
		_, err := svc.Outcome(t.Context(), numbered(fmt.Sprint(i)))
		must(t, err)
	}
	must(t, dir.Close())

	s := testkit.Start(t, testkit.Serve{Data: data, Config: "outage: {first: 1s}"})
	wantAll(t, problems(t, s)["clock"], "ahead of the clock")
	ask := func() contract.Decision { return handoff(t, s, `{`+codeTask+`, "candidates": ["a"]}`) }
	outcome(t, s, `{"decision_id": %q, "status": "unavailable"}`, ask().ID)
	testkit.Eventually(t, "the outage to end", func() bool { return ask().Agent != nil })
	outcome(t, s, `{"decision_id": %q, "success": true, "occurred_at": %q}`, ask().ID, contract.TimeOf(time.Now()))
	operate(t, s, []string{"retract", "2"}, "Retracted 1 outcome.")
	want := beliefs(t, s, "")
	if want[0].Observations != 3 {
		t.Errorf("got %+v after 4 outcomes and a retraction", want)
	}

	mended := testkit.Start(t, testkit.Serve{})
	mended.Call(t, "POST /v1/import", string(s.Call(t, "GET /v1/export", "").Body))
	if got := beliefs(t, mended, ""); !reflect.DeepEqual(got, want) || len(problems(t, mended)) > 0 {
		t.Errorf("in a new folder: %+v and %v", got, problems(t, mended))
	}
}

func TestACrowdIsAnsweredOrRefusedAndNothingAcknowledgedIsLost(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, half := range []string{"POST /v1/hand", "POST /v1/handoffs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"} {
		for range 100 {
			slow, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
			must(t, err)
			defer slow.Close()
			fmt.Fprint(slow, half)
		}
	}
	handoff(t, s, `{`+codeTask+`}`)
	var (
		callers      sync.WaitGroup
		acknowledged atomic.Int64
	)
	c := client.New(s.URL, "")
	for n := range 700 {
		callers.Go(func() {
			if _, err := c.Outcome(t.Context(), numbered(fmt.Sprint(n))); err == nil {
				acknowledged.Add(1)
			} else if !contract.Overloaded.Is(err) {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	s.Kill()
	s = testkit.Start(t, testkit.Serve{Data: s.Data})
	teach(t, s, "a", 1, 0)
	if got := beliefs(t, s, "")[0].Observations - 1; got != int(acknowledged.Load()) {
		t.Errorf("%d observations for %d acknowledged outcomes", got, acknowledged.Load())
	}
}
