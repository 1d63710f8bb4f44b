package fleet

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/scenario"
	"cadmas/internal/service"
	"cadmas/internal/testkit"
)

var (
	seeds = flag.Int("seeds", 10, "episodes of each world in BenchmarkRegret")
	pace  = flag.Duration("pace", 2*time.Millisecond, "time between tasks in BenchmarkRegret")
)

// balancer sends each request to any of its services. If they do not learn as
// one, an outcome has to go back to the one that decided.
type balancer struct {
	services []*service.Service
	rng      *rand.Rand
	deciders map[string]*service.Service
}

func (b balancer) any() *service.Service { return b.services[b.rng.IntN(len(b.services))] }

func (b balancer) PutAgent(ctx context.Context, namespace, name string, a contract.Agent) (_ contract.Agent, err error) {
	for i := 0; i < len(b.services) && err == nil; i++ {
		_, err = b.services[i].PutAgent(ctx, namespace, name, a)
	}
	return a, err
}

func (b balancer) Handoff(ctx context.Context, h contract.Handoff) (contract.Decision, error) {
	s := b.any()
	d, err := s.Handoff(ctx, h)
	if b.deciders != nil {
		b.deciders[d.ID] = s
	}
	return d, err
}

func (b balancer) Outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	if s := b.deciders[o.DecisionID]; s != nil {
		return s.Outcome(ctx, o)
	}
	return b.any().Outcome(ctx, o)
}

func regret(t testing.TB, e episode.Episode, b balancer, progress func()) float64 {
	b.rng = episode.Stream(e.Seed, "balancer")
	moves, err := episode.Player{Router: b, Progress: progress}.Play(t.Context(), e)
	must(t, err)
	return episode.Score(e, moves).Figures[episode.Regret] * float64(len(e.Steps))
}

func regretApart(t testing.TB, e episode.Episode, size uint64) float64 {
	b := balancer{deciders: map[string]*service.Service{}}
	for i := range size {
		s, err := service.InMemory(service.DefaultSettings(), service.Options{Seed: e.Seed*size + i + 1})
		must(t, err)
		b.services = append(b.services, s)
	}
	return regret(t, e, b, nil)
}

// regretAsOne calls between after each task.
func regretAsOne(t testing.TB, e episode.Episode, between func([]*service.Service)) float64 {
	url, stopServer := startServer(t)
	defer stopServer()
	var b balancer
	var all []*sidecar
	for i := range uint64(5) {
		s := newSidecar(t, url, e.Seed*5+i+1).join()
		defer func() { s.stop(); *s = sidecar{stop: func() {}} }() // or the clean-up would keep its memory
		all, b.services = append(all, s), append(b.services, s.Service)
	}
	testkit.Eventually(t, "the fleet to be in step", func() bool { return !slices.ContainsFunc(all, func(s *sidecar) bool { return !s.inStep() }) })
	return regret(t, e, b, func() { between(b.services) })
}

func worlds(t testing.TB) []scenario.World {
	s, err := scenario.Load("worlds")
	must(t, err)
	return s.Worlds
}

func TestAFleetLosesFarLessThanSidecarsThatLearnApart(t *testing.T) {
	t.Parallel()
	all := worlds(t)
	world := all[slices.IndexFunc(all, func(w scenario.World) bool { return w.Name == "sudden" })]
	var asOne, apart float64
	for seed := range uint64(3) {
		e, tasks := world.Episode(seed+1), 0
		apart += regretApart(t, e, 5)
		// Each task waits until all have learned the last, so that timing changes nothing.
		asOne += regretAsOne(t, e, func(all []*service.Service) {
			tasks++
			for _, s := range all {
				awaitOutcomes(t, s, tasks)
			}
		})
	}
	if asOne > 0.6*apart {
		t.Errorf("the fleet lost %.0f successes, and five that learn apart %.0f", asOne, apart)
	}
}

func awaitOutcomes(t *testing.T, s *service.Service, want int) {
	for started := time.Now(); time.Since(started) < time.Minute; time.Sleep(100 * time.Microsecond) {
		activity, err := s.Activity(t.Context(), contract.ActivityQuery{})
		if must(t, err); activity.Outcomes >= want {
			return
		}
	}
	t.Fatalf("outcome %d did not spread", want)
}

// BenchmarkRegret reports the successes lost in an episode, on simulated agents.
func BenchmarkRegret(b *testing.B) {
	report := func(b *testing.B, one, fleet, apart float64) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(one, "lost-by-one")
		b.ReportMetric(fleet/one, "fleet/one")
		b.ReportMetric(apart/one, "apart/one")
	}
	var ones, fleets, aparts float64
	for _, w := range worlds(b) {
		b.Run(w.Name, func(b *testing.B) {
			var one, fleet, apart float64
			n := float64(*seeds)
			for seed := range uint64(*seeds) {
				e, tick := w.Episode(seed+1), time.Tick(*pace)
				one += regretApart(b, e, 1) / n
				apart += regretApart(b, e, 5) / n
				fleet += regretAsOne(b, e, func([]*service.Service) { <-tick }) / n
			}
			report(b, one, fleet, apart)
			ones, fleets, aparts = ones+one, fleets+fleet, aparts+apart
		})
	}
	b.Run("all", func(b *testing.B) { report(b, ones, fleets, aparts) })
}
