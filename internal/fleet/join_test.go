package fleet

import (
	"fmt"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
)

// teach reports successes of agent x, with the ids from first on.
func (s *sidecar) teach(first, n int) {
	for id := range n {
		s.report(contract.Outcome{ID: fmt.Sprint(first + id), Agent: "x"}, 1)
	}
}

func TestAJoinErasesNothingUnlessItIsToldTo(t *testing.T) {
	a, b := pair(t)
	ctx := t.Context()
	a.join().teach(0, 10)
	export := a.export()
	a.teach(10, 60)
	_, err := a.PutAgent(ctx, "", "x", contract.Agent{})
	must(t, err)
	_, err = a.PutNamespace(ctx, "default", contract.Namespace{Mode: contract.Shadow})
	must(t, err)
	agree(t, "x", tally{70, 70}, a)

	// What it does alone stays its own, and only the outcome that it kept is shared.
	b.wipe().take(export).teach(100, 5)
	_, err = b.Reset(ctx, contract.Reset{All: true})
	must(t, err)
	_, err = b.PutAgent(ctx, "", "x", contract.Agent{})
	must(t, err)
	must(t, b.DeleteAgent(ctx, "", "x"))
	b.teach(200, 1)
	agree(t, "x", tally{71, 71}, b.rejoin(), a)
	for _, s := range []*sidecar{a, b} {
		_, err := s.Agent(ctx, "", "x")
		if n, _ := s.Namespace(ctx, "default"); n.Mode != contract.Shadow || err != nil {
			t.Errorf("the namespace is %+v, and its agent gives %v", n, err)
		}
	}

	b.wipe().take(export).replace = true
	agree(t, "x", tally{10, 10}, b.rejoin(), a)
	a.teach(10, 5) // their ids went with them
	agree(t, "x", tally{15, 15}, a, b, newSidecar(t, a.url, 3).join())
}

func TestOutcomesResentToARestoredSidecarCountOnce(t *testing.T) {
	a, b := pair(t)
	a.join().teach(0, 5)
	agree(t, "x", tally{5, 5}, a, b.join())
	backup := copyOf(t, a.events)
	a.teach(5, 50)
	agree(t, "x", tally{55, 55}, a, b)
	a.stop()
	a.events = backup
	a.restart(service.DefaultSettings(), true).teach(5, 51)
	agree(t, "x", tally{56, 56}, a.join(), b)
}

func TestOutcomesFromBeforeTheRetentionReadInTheirOrderEverywhere(t *testing.T) {
	a, b := pair(t)
	a.join()
	b.join()
	start := time.Now().Add(-14 * 24 * time.Hour)
	for range 2 { // the second time to the other sidecar
		for i := range 140 {
			at := contract.TimeOf(start.Add(time.Duration(i) * 144 * time.Minute))
			[]*sidecar{a, b}[i%2].report(contract.Outcome{ID: fmt.Sprint(i), Agent: "x", OccurredAt: at}, float64(i/70))
		}
		a, b = b, a
	}
	agree(t, "x", tally{140, 70}, a, b)
	for _, s := range []*sidecar{a, b} {
		await(t, "the later outcomes to weigh most", func() error {
			page, err := s.Beliefs(t.Context(), contract.BeliefQuery{})
			if err == nil && (page.Beliefs[0].Mean < 0.8 || page.Beliefs[0].Observations != 140) {
				err = fmt.Errorf("got %+v", page.Beliefs[0])
			}
			return err
		})
	}
}
