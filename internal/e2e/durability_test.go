package e2e

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

func numbered(id string) contract.Outcome {
	return contract.Outcome{ID: id, Agent: "a", Task: &contract.Task{Skill: "code", Context: contract.Labels{}}, Success: new(true)}
}

// streamUntilKilled reports outcomes from several callers, kills the sidecar in
// the middle, and returns the ids that were sent with whether each was acknowledged.
func streamUntilKilled(t *testing.T, s *testkit.Sidecar, round int, atLeast int64) map[string]bool {
	var (
		callers sync.WaitGroup
		mu      sync.Mutex
		count   atomic.Int64
	)
	sent, c := map[string]bool{}, client.New(s.URL, "")
	for caller := range 8 {
		callers.Go(func() {
			for n, alive := 0, true; alive && n < 100_000; n++ {
				id := fmt.Sprint(round, "-", caller, "-", n)
				_, _ = c.Handoff(t.Context(), contract.Handoff{Task: numbered(id).Task, Candidates: []string{"a", "b"}}) // load for the other store
				_, err := c.Outcome(t.Context(), numbered(id))
				alive = err == nil
				count.Add(1)
				mu.Lock()
				sent[id] = alive
				mu.Unlock()
			}
		})
	}
	testkit.Eventually(t, "outcomes to flow", func() bool { return count.Load() >= atLeast })
	s.Kill()
	callers.Wait()
	return sent
}

var killRounds = flag.Int("kill-rounds", 3, "how often to kill the sidecar under load")

func TestEveryAcknowledgedOutcomeSurvivesKill9(t *testing.T) {
	t.Parallel()
	s, total := start(t), 0
	for round := range *killRounds {
		sent := streamUntilKilled(t, s, round, int64(100+37*round%500))
		s = testkit.Start(t, testkit.Serve{Data: s.Data})
		c := client.New(s.URL, "")
		for id, acknowledged := range sent {
			if receipt, err := c.Outcome(t.Context(), numbered(id)); err != nil || acknowledged && !receipt.Duplicate {
				t.Fatalf("outcome %s was lost: %+v, %v", id, receipt, err)
			}
		}
		total += len(sent)
		if got := beliefs(t, s, "")[0].Observations; got != total {
			t.Fatalf("round %d: %d observations for %d outcomes", round, got, total)
		}
		c.Close()
	}
	t.Logf("%d outcomes in %d rounds", total, *killRounds)
}

func TestRetractingABurstGivesTheBeliefsWithoutIt(t *testing.T) {
	t.Parallel()
	hit, spared := testkit.Start(t, testkit.Serve{}), testkit.Start(t, testkit.Serve{})
	both := func(agent string, successes, failures int) {
		teach(t, hit, agent, successes, failures)
		teach(t, spared, agent, successes, failures)
	}
	both("a", 20, 2)
	since := contract.TimeOf(time.Now())
	teach(t, hit, "a", 0, 15)
	both("b", 5, 5)
	teach(t, hit, "a", 0, 15)
	until := contract.TimeOf(time.Now())
	both("a", 5, 1)
	if reflect.DeepEqual(beliefs(t, hit, ""), beliefs(t, spared, "")) {
		t.Fatal("the burst changed nothing")
	}

	answer := hit.Call(t, "POST /v1/retractions", quoted(contract.Retraction{Agent: "a", Since: since, Until: until}))
	if got := testkit.As[contract.Retracted](t, 200, answer); got.Retracted != 30 || !got.Applied {
		t.Errorf("got %+v", got)
	}
	for _, when := range []string{"at once", "after kill -9"} {
		if got, want := beliefs(t, hit, ""), beliefs(t, spared, ""); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
		hit.Kill()
		hit = testkit.Start(t, testkit.Serve{Data: hit.Data})
	}
}

func TestShutdownFinishesARequestUnderWay(t *testing.T) {
	t.Parallel()
	s := start(t)
	address := strings.TrimPrefix(s.URL, "http://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	body := quoted(numbered("slow"))
	fmt.Fprintf(conn, "POST /v1/outcomes HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	if _, err := io.ReadFull(conn, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n"))); err != nil {
		t.Fatal(err)
	}

	stopped := make(chan error)
	go func() { stopped <- s.Stop() }()
	testkit.Eventually(t, "the port to close", func() bool {
		other, err := net.Dial("tcp", address)
		return err != nil || other.Close() != nil
	})
	fmt.Fprint(conn, body)
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), http.StatusText(http.StatusOK)) {
		t.Errorf("got %q", answer)
	}
	if err := <-stopped; err != nil {
		t.Errorf("the sidecar ended with %v", err)
	}
}
