package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"cadmas/internal/contract"
)

// load is one kind of request, which both the sidecar and the echo are sent.
type load struct {
	name, path string
	// bodies are made anew for each sample, since an outcome needs a fresh decision.
	bodies func(s *server, count int) ([][]byte, error)
}

func (b *bench) loads() []load {
	fixed := func(bodies [][]byte) func(*server, int) ([][]byte, error) {
		return func(*server, int) ([][]byte, error) { return bodies, nil }
	}
	return []load{
		{"handoff, skill and context given", handoffs, fixed(b.given)},
		{"handoff, 1 KB of text through the tagger", handoffs, fixed(b.tagged)},
		{"handoff among 10 specialists", handoffs, b.triageHandoffs},
		{"outcome, after a synced write", outcomes, b.freshOutcomes},
	}
}

func (b *bench) freshOutcomes(s *server, count int) ([][]byte, error) {
	bodies := make([][]byte, count)
	_, err := drive(b.ctx, s.address, times(count), func(c *conn, n int) error {
		decision, err := c.post(handoffs, b.given[n%len(b.given)])
		bodies[n] = outcomeOf(n, decision)
		return err
	})
	return bodies, err
}

// triageHandoffs teaches the sidecar who resolved some requests, and returns others like them.
func (b *bench) triageHandoffs(s *server, _ int) ([][]byte, error) {
	const taught = 500
	_, err := drive(b.ctx, s.address, times(taught), func(c *conn, n int) error {
		h := triageHandoff(n)
		body, _ := json.Marshal(contract.Outcome{ // plain data always encodes
			ID: fmt.Sprint("request-", n), Task: h.Task, Agent: agentName(n % agents), Specialists: h.Specialists, Status: contract.Finished,
		})
		_, err := c.post(outcomes, body)
		return err
	})
	bodies := make([][]byte, taught)
	for n := range bodies {
		bodies[n], _ = json.Marshal(triageHandoff(taught + n))
	}
	return bodies, err
}

// warmSidecar returns a new sidecar that has evidence in the cells of every load.
func (b *bench) warmSidecar(data string, env ...string) (*server, error) {
	s, err := b.startSidecar(data, env...)
	if err != nil {
		return nil, err
	}
	for _, bodies := range [][][]byte{b.given, b.tagged} {
		if _, err := drive(b.ctx, s.address, times(2000), learning(bodies)); err != nil {
			s.stop()
			return nil, err
		}
	}
	return s, nil
}

// samples are requests a second, and microseconds of the server's processor for each.
type samples struct{ rate, cpu []float64 }

// take adds a sample. Outcomes for the sidecar are never sent twice.
func (all *samples) take(b *bench, s *server, path string, bodies [][]byte) error {
	inTime, before, start := lasting(*sample), s.cpuSeconds(), time.Now()
	more := func(n int) bool { return inTime(n) && (path != outcomes || n < len(bodies)) }
	rate, err := drive(b.ctx, s.address, more, posting(path, bodies))
	all.rate, all.cpu = append(all.rate, rate), append(all.cpu, 1e6*(s.cpuSeconds()-before)/(rate*time.Since(start).Seconds()))
	return err
}

// row prints medians, and the range of the ratios of samples that were taken in turn.
func (all *samples) row(name string, other *samples) {
	ratios := make([]float64, len(all.rate))
	for i := range ratios {
		ratios[i] = all.rate[i] / other.rate[i]
	}
	median := func(values []float64) float64 { return quantile(append([]float64{}, values...), 0.5) }
	fmt.Printf("| %s | %.0f | %.0f | %.2f (%.2f to %.2f) | %.0f, %.0f |\n", name, median(all.rate), median(other.rate),
		quantile(ratios, 0.5), ratios[0], ratios[len(ratios)-1], median(all.cpu), median(other.cpu))
}

func (b *bench) throughput() error {
	peer, err := b.startPeer()
	if err != nil {
		return err
	}
	defer peer.stop()
	header("case", "a second", "the echo", "ratio", "µs of processor each")
	for _, l := range b.loads() {
		if err := b.compare(l, peer); err != nil {
			return err
		}
	}
	if err := b.compareTracing(peer); err != nil {
		return err
	}
	return b.syncTime()
}

func (b *bench) compare(l load, peer *server) error {
	s, err := b.warmSidecar("throughput " + l.name)
	if err != nil {
		return err
	}
	defer s.stop()
	var ours, echoed, synced samples
	for range *rounds {
		bodies, err := l.bodies(s, int(sample.Seconds()*20_000))
		if err == nil {
			err = echoed.take(b, peer, echo, bodies)
		}
		if err == nil && l.path == outcomes {
			err = synced.take(b, peer, syncedEcho, bodies)
		}
		if err == nil {
			err = ours.take(b, s, l.path, bodies)
		}
		if err != nil {
			return err
		}
	}
	if ours.row(l.name, &echoed); l.path == outcomes {
		synced.row("an echo that group-commits too", &echoed)
	}
	return checkNothingShed(s)
}

func (b *bench) compareTracing(collector *server) error {
	plain, err := b.warmSidecar("plain")
	if err != nil {
		return err
	}
	defer plain.stop()
	traced, err := b.warmSidecar("traced", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+collector.address)
	if err != nil {
		return err
	}
	defer traced.stop()
	var with, without samples
	for range *rounds {
		if err := without.take(b, plain, handoffs, b.given); err != nil {
			return err
		}
		if err := with.take(b, traced, handoffs, b.given); err != nil {
			return err
		}
	}
	with.row("handoff, every span exported, against none", &without)
	made, err := traced.metric("cadmas_decisions_total")
	if err != nil {
		return err
	}
	traced.stop()
	arrived, err := collector.get(spanCount)
	fmt.Printf("\nThe collector got %s of %.0f spans.\n", arrived, made)
	return err
}

// checkNothingShed fails a run that was quick because it skipped work.
func checkNothingShed(s *server) error {
	for _, name := range []string{"cadmas_history_dropped_total", "cadmas_degraded_decisions_total"} {
		if count, err := s.metric(name); err != nil {
			return err
		} else if count > 0 {
			return fmt.Errorf("%s is %.0f, so the figures above do not count", name, count)
		}
	}
	return nil
}

func (b *bench) syncTime() error {
	file, err := os.Create(filepath.Join(b.dir, "sync"))
	if err != nil {
		return err
	}
	defer file.Close()
	log, took := groupLog{file: file}, make([]time.Duration, 200)
	for i := range took {
		start := time.Now()
		if err := log.append(make([]byte, 4096)); err != nil {
			return err
		}
		took[i] = time.Since(start)
	}
	fmt.Printf("The disk syncs 4 KiB in %s (median).\n", milliseconds(quantile(took, 0.5)))
	return nil
}
