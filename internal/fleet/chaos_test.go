package fleet

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

var (
	chaosOutcomes = flag.Int("outcomes", 600, "outcomes in TestChaos, which has a round of faults for each 20,000")
	chaosSeed     = flag.Uint64("seed", 1, "seed of TestChaos, and first seed of TestModel")
)

const callers = 16

// work is one outcome. Its cost is a random tag, so the costs' sum tells whether
// a sidecar holds just these outcomes even if a loss and a repeat cancel out.
type work struct {
	agent, skill, decision string
	cost                   float64
	// learned says that some sidecar had the decision; otherwise all answered 202.
	learned bool
	// decider is the process that made the decision, and decided when it answered.
	decider *testkit.Sidecar
	decided time.Time
}

type chaos struct {
	t        *testing.T
	nodes    []*node
	js       jetstream.JetStream
	proxy    *proxy
	urls     [3]string
	sidecars [3]atomic.Pointer[testkit.Sidecar]
	works    []work
	// Callers take tickets, so that faults land among outcomes on any machine.
	tickets     chan int
	issued      int
	pending     atomic.Int64
	redelivered int
	killed      map[*testkit.Sidecar]time.Time
}

func TestChaos(t *testing.T) {
	c := &chaos{t: t, works: make([]work, *chaosOutcomes), tickets: make(chan int), killed: map[*testkit.Sidecar]time.Time{}}
	var urls string
	c.nodes, urls = startCluster(t, 3)
	c.js, _ = jetstream.New(connect(t, urls))
	c.proxy = startProxy(t, c.nodes)
	defer c.proxy.setCut(false)
	c.urls = [3]string{c.proxy.urls, urls, urls}
	for i := range c.sidecars {
		c.sidecars[i].Store(serve(t, c.urls[i], ""))
	}
	awaitFleet(t, c.all()...)

	started := time.Now()
	var running sync.WaitGroup
	for range callers {
		running.Go(func() {
			for n := range c.tickets {
				c.perform(t.Context(), n)
			}
		})
	}
	finish := sync.OnceFunc(func() { close(c.tickets); running.Wait() })
	t.Cleanup(finish)
	rng, rounds := rand.New(rand.NewPCG(*chaosSeed, 0)), max(len(c.works)/20_000, 1)
	for round := range rounds {
		c.faults(rng, round, len(c.works)/rounds/10)
	}
	c.issue(len(c.works) - c.issued)
	finish()
	loaded := time.Now()
	c.settle(append(c.all(), serve(t, urls, "")))
	t.Logf("%d outcomes in %v; %d answers were 202; %d messages were delivered again; all agreed %v later, with a fourth that started from an empty disk",
		len(c.works), loaded.Sub(started).Round(time.Second), c.pending.Load(), c.redelivered, time.Since(loaded).Round(time.Second))
}

func (c *chaos) all() (all []*testkit.Sidecar) {
	for i := range c.sidecars {
		all = append(all, c.sidecars[i].Load())
	}
	return all
}

func (c *chaos) issue(n int) {
	for range n {
		c.tickets <- c.issued
		c.issued++
	}
}

// faults is one round, with a stride of outcomes after each step.
func (c *chaos) faults(rng *rand.Rand, round, stride int) {
	victim, node := 1+rng.IntN(2), c.leader()
	restart := func(i int) { c.sidecars[i].Store(serve(c.t, c.urls[i], c.sidecars[i].Load().Data)) }
	for _, step := range []func(){
		func() {},
		func() { c.redeliver(rng) },
		func() { c.proxy.setCut(true) },
		func() { c.kill(victim) },
		func() { restart(victim) },
		func() { node.kill() },
		func() { c.kill(round % 3); restart(round % 3) },
		func() { node.start(c.t) },
		func() { c.proxy.setCut(false) },
		func() { c.redeliver(rng) },
	} {
		step()
		c.issue(stride)
	}
}

// kill first lists a decision, which writes out all that were made by then. So only
// those of the requests under way can be lost, however slow the machine is.
func (c *chaos) kill(i int) {
	s := c.sidecars[i].Load()
	c.killed[s] = time.Now()
	call(c.t.Context(), s.URL+"/v1/decisions?limit=1", nil, nil)
	s.Kill()
}

// leader returns the node whose loss hurts most.
func (c *chaos) leader() *node {
	var i int
	testkit.Eventually(c.t, "a leader", func() bool {
		stream, err := c.js.Stream(c.t.Context(), "cadmas_log")
		if err == nil {
			_, err = fmt.Sscanf(stream.CachedInfo().Cluster.Leader, "n%d", &i)
		}
		return err == nil
	})
	return c.nodes[i]
}

// redeliver publishes old messages again, past the stream's own deduplication.
func (c *chaos) redeliver(rng *rand.Rand) {
	goal := c.redelivered + 20
	testkit.Eventually(c.t, "messages to deliver again", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
		defer cancel()
		stream, err := c.js.Stream(ctx, []string{"cadmas_log", "cadmas_decisions"}[c.redelivered%2])
		if err != nil || stream.CachedInfo().State.LastSeq == 0 {
			return false
		}
		if m, err := stream.GetMsg(ctx, 1+rng.Uint64N(stream.CachedInfo().State.LastSeq)); err == nil {
			if _, err := c.js.Publish(ctx, m.Subject, m.Data); err == nil {
				c.redelivered++
			}
		}
		return c.redelivered == goal
	})
}

// perform is a caller behind a load balancer, which sends a request to any
// sidecar until one answers it.
func (c *chaos) perform(ctx context.Context, n int) {
	rng := rand.New(rand.NewPCG(*chaosSeed, uint64(n)+1))
	var last *testkit.Sidecar
	post := func(path string, body, answer any) (status int) {
		for status == 0 && ctx.Err() == nil {
			last = c.sidecars[rng.IntN(3)].Load()
			status = call(ctx, last.URL+path, body, answer)
		}
		if status >= http.StatusBadRequest {
			c.t.Errorf("%s answered %d to %+v", path, status, body)
		}
		return status
	}
	agents, w := []string{"a", "b", "c"}, &c.works[n]
	w.agent, w.skill, w.cost = agents[rng.IntN(3)], fmt.Sprint("skill-", rng.IntN(4)), float64(1+rng.IntN(1e6))
	o := contract.Outcome{Task: &contract.Task{Skill: w.skill, Context: contract.Labels{}}, Cost: &w.cost}
	if rng.IntN(4) == 0 {
		o.ID, o.Agent = fmt.Sprint(n), w.agent
	} else {
		var d contract.Decision
		post("/v1/handoffs", contract.Handoff{Task: o.Task, Candidates: agents}, &d)
		w.agent, w.decision, o.Task, o.DecisionID = d.Chosen(), d.ID, nil, d.ID
		w.decider, w.decided = last, time.Now()
	}
	// Halfway, the best agent becomes the worst, so that the order of events matters.
	rate := map[string]float64{"a": 0.9 - 0.7*float64(2*n/len(c.works)), "b": 0.6, "c": 0.5}[w.agent]
	o.Success = new(rng.Float64() < rate)
	for range 1 + rng.IntN(10)/9 {
		if post("/v1/outcomes", o, nil) == http.StatusOK {
			w.learned = true
		} else {
			c.pending.Add(1)
		}
	}
}

func (c *chaos) settle(all []*testkit.Sidecar) {
	deadline := time.Now().Add(2*time.Minute + time.Duration(len(c.works))*5*time.Millisecond)
	for err := c.compare(all); err != nil; err = c.compare(all) {
		if time.Now().After(deadline) {
			c.t.Fatal(err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// expected leaves out the outcomes whose decision no sidecar has: a kill loses the last few.
func (c *chaos) expected(all []*testkit.Sidecar) (counts map[string]int, cost float64, orphans []*work) {
	counts = map[string]int{}
	for i := range c.works {
		w := &c.works[i]
		w.learned = w.learned || slices.ContainsFunc(all, func(s *testkit.Sidecar) bool {
			return call(c.t.Context(), s.URL+"/v1/decisions/"+w.decision, nil, nil) == http.StatusOK
		})
		if !w.learned {
			orphans = append(orphans, w)
			continue
		}
		counts[w.agent+" "+w.skill]++
		cost += w.cost
	}
	return counts, cost, orphans
}

// checkOrphans allows a kill to lose the decisions of the requests under way, and allows no other loss.
func (c *chaos) checkOrphans(orphans []*work, waiting int) error {
	for _, w := range orphans {
		if killed, was := c.killed[w.decider]; !was || w.decided.Before(killed) {
			return fmt.Errorf("no sidecar has decision %s, one of %d that are lost", w.decision, len(orphans))
		}
	}
	if waiting < len(orphans) {
		return fmt.Errorf("%d outcomes have no decision, and only %d wait for one", len(orphans), waiting)
	}
	return nil
}

func (c *chaos) compare(all []*testkit.Sidecar) error {
	waiting := 0
	for i, s := range all {
		health, is := caughtUp(c.t, s)
		if !is {
			return fmt.Errorf("sidecar %d is behind: %v, %+v", i, health.Problems, health.Fleet)
		}
		waiting += health.Fleet.WaitingOutcomes
	}
	want, cost, orphans := c.expected(all)
	if err := c.checkOrphans(orphans, waiting); err != nil {
		return err
	}
	means, gap := map[string][]float64{}, 0.0
	for i, s := range all {
		var page contract.BeliefPage
		var activity contract.Activity
		call(c.t.Context(), s.URL+"/v1/beliefs", nil, &page)
		call(c.t.Context(), s.URL+"/v1/activity", nil, &activity)
		got := map[string]int{}
		for _, b := range page.Beliefs {
			cell := b.Agent + " " + b.Skill
			got[cell], means[cell] = b.Observations, append(means[cell], b.Mean)
			gap = max(gap, slices.Max(means[cell])-slices.Min(means[cell]))
		}
		if !maps.Equal(got, want) || math.Abs(*activity.Cost*float64(activity.Outcomes)-cost) > 0.5 {
			return fmt.Errorf("sidecar %d has %v, want %v with the same costs", i, got, want)
		}
	}
	if gap > 1e-9 {
		return fmt.Errorf("posterior means differ by %v", gap)
	}
	c.t.Logf("each sidecar learned %d outcomes once, and means differ by at most %g; %d more wait for decisions that a kill lost", len(c.works)-len(orphans), gap, len(orphans))
	return nil
}
