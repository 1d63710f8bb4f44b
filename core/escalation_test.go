package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// cascade plays tasks of up to three attempts through the adaptive policy.
type cascade struct {
	evidence *Evidence
	policy   Policy
	rng      *rand.Rand
	handoff  Handoff
	costs    map[string]float64
}

// newCascade has an agent for each cost.
func newCascade(t *testing.T, seed int, successValue float64, costs map[string]float64) cascade {
	h := among(slices.Sorted(maps.Keys(costs))...)
	h.SuccessValue = successValue
	return cascade{NewEvidence(), mustPolicy(t, "adaptive"), seeded(seed), h, costs}
}

// played holds means over tasks.
type played struct {
	success, retries float64
	// orders holds the share of the tasks that began with each agent, pair or triple, such as "a b".
	orders map[string]float64
}

// play gives each task two numbers between 0 and 1, on which passes may depend.
func (c cascade) play(tasks int, passes func(agent string, hardness, luck float64) bool) played {
	p, share := played{orders: map[string]float64{}}, 1/float64(tasks)
	for range tasks {
		h, hardness := c.handoff, c.rng.Float64()
		for h.Attempts = 3; ; h.Attempts-- {
			agent := c.policy.Decide(c.evidence, h, c.rng).Agent
			if agent == "" {
				break
			}
			o := costing(agent, c.costs[agent])
			o.Failed, h.Failed = h.Failed, append(h.Failed, agent)
			p.orders[strings.Join(h.Failed, " ")] += share
			if len(o.Failed) > 0 {
				p.retries += share
			}
			if passes(agent, hardness, c.rng.Float64()) {
				o.Score, p.success = 1, p.success+share
			}
			if c.evidence.Learn(o); o.Score == 1 {
				break
			}
		}
	}
	return p
}

// reaching passes an agent on the tasks that are no harder than its reach.
func reaching(reach map[string]float64) func(string, float64, float64) bool {
	return func(agent string, hardness, _ float64) bool { return hardness < reach[agent] }
}

func independent(rates map[string]float64) func(string, float64, float64) bool {
	return func(agent string, _, luck float64) bool { return luck < rates[agent] }
}

func TestACheapAgentGoesFirstBecauseABetterOneCanFollow(t *testing.T) {
	// Alone, dear is worth 0.95-0.2 and cheap 0.6-0.01. In turn they are worth 0.95-0.01-0.08.
	unlucky := 0 // about one run in a hundred writes the cheap agent off at the start
	for seed := range 12 {
		c := newCascade(t, seed, 5, map[string]float64{"cheap": 0.05, "dear": 1})
		world := reaching(map[string]float64{"cheap": 0.6, "dear": 0.95})
		c.play(300, world)
		if got := c.play(300, world); got.orders["cheap"] < 0.9 || got.success < 0.9 {
			if unlucky++; unlucky > 1 {
				t.Errorf("seed %d: got %+v", seed, got)
			}
			continue
		}
		h := c.handoff
		h.Attempts, h.Explore = 3, false
		plan := decide(t, c.evidence, h).Plan
		if len(plan) != 2 || plan[1].Agent != "dear" || math.Abs(plan[0].Chance-0.6) > 0.07 || math.Abs(plan[1].Chance-0.875) > 0.1 || *plan[1].Cost != 1 {
			t.Errorf("seed %d: the plan is %+v", seed, plan)
		}
	}
}

func TestTheNextAgentIsOneThatFailsOnOtherTasks(t *testing.T) {
	// The twin is the second best alone, and never helps. The odd one solves what both fail.
	for _, bystanders := range []int{0, 9} {
		costs := map[string]float64{"best": 1, "twin": 1, "odd": 1}
		for i := range bystanders {
			costs[fmt.Sprint("weak", i)] = 1
		}
		c := newCascade(t, 1, 20, costs)
		world := func(agent string, hardness, _ float64) bool {
			if agent == "odd" {
				return hardness > 0.65
			}
			return hardness < cmp.Or(map[string]float64{"best": 0.7, "twin": 0.65}[agent], 0.3)
		}
		c.play(400, world)
		if got := c.play(300, world); got.success < 0.98 || got.retries > 0.45 {
			t.Errorf("beside %d others: got %+v", bystanders, got)
		}
	}
}

func TestHopelessRetriesEndAndAreTakenUpAgain(t *testing.T) {
	for name, reach := range map[string]float64{"retries never succeed": 0.6, "the judge fails everything": 0} {
		for _, successValue := range []float64{0, 20} {
			c := newCascade(t, 1, successValue, map[string]float64{"a": 1, "b": 1, "c": 1, "d": 1})
			hopeless := func(_ string, hardness, _ float64) bool { return hardness < reach }
			early, late := c.play(300, hopeless), c.play(700, hopeless)
			t.Logf("%s, at a value of %v: %.0f retries in 300 tasks, and %.0f in the next 700", name, successValue, 300*early.retries, 700*late.retries)
			if late.retries > 0.05 {
				t.Errorf("%s, at a value of %v: %.2f retries a task", name, successValue, late.retries)
			}
			mended := func(_ string, _, luck float64) bool { return luck < 0.6 }
			c.play(2000, mended)
			if got := c.play(300, mended); got.success < 0.88 {
				t.Errorf("%s, at a value of %v: once retries help, got %+v", name, successValue, got)
			}
		}
	}
}

func TestAnAgentThatBreaksLosesItsPlaceInTheOrder(t *testing.T) {
	for _, broken := range []string{"first", "second"} {
		c := newCascade(t, 2, 20, map[string]float64{"first": 0.1, "second": 0.5, "third": 2, "fourth": 2})
		rates := map[string]float64{"first": 0.7, "second": 0.8, "third": 0.8, "fourth": 0.8}
		if before := c.play(1000, independent(rates)); before.orders["first second"] < 0.15 {
			t.Fatalf("before: %+v", before)
		}
		rates[broken] = 0
		c.play(100, independent(rates))
		if got := c.play(200, independent(rates)); got.orders[broken]+got.orders["first "+broken] > 0.1 || got.success < 0.95 {
			t.Errorf("after %s broke: %+v", broken, got)
		}
	}
}

func TestABetterNewcomerComesToGoFirst(t *testing.T) {
	c := newCascade(t, 1, 20, map[string]float64{"a": 1, "b": 1})
	world := reaching(map[string]float64{"a": 0.7, "b": 0.5, "new": 0.95})
	c.play(500, world)
	c.handoff.Candidates, c.costs["new"] = among("a", "b", "new").Candidates, 1
	if got := c.play(200, world); got.orders["new"] < 0.7 {
		t.Errorf("got %+v", got)
	}
}

func TestRetriesLeaveFirstAttemptsAlone(t *testing.T) {
	with, without := NewEvidence(), NewEvidence()
	for _, o := range eventful(seeded(1), 1500) {
		changes := with.Learn(o)
		if len(o.Failed) == 0 && !slices.Equal(changes, without.Learn(o)) || len(o.Failed) > 0 && changes != nil {
			t.Fatalf("%+v gave the changes %v", o, changes)
		}
		if got, want := believed(t, with, o), believed(t, without, o); got != want {
			t.Fatalf("got %+v, and %+v without the retries", got, want)
		}
	}
}

func TestARetryBorrowsFromFirstAttemptsAndOtherContexts(t *testing.T) {
	e := NewEvidence()
	for range 10 {
		for agent, rate := range map[string]float64{"first": 0.7, "strong": 0.9, "weak": 0.4} {
			spreadOver(e, work(agent), 10, rate)
		}
	}
	h := among("strong", "weak")
	h.Attempts, h.Failed = 1, []string{"first"}
	if r := decide(t, e, h).Ratings; r[0].Mean() > 0.85 || r[1].Mean() > 0.35 || r[0].Mean() < r[1].Mean()+0.3 {
		t.Errorf("before any retry: %+v", r)
	}
	for at := range 5 {
		spreadOver(e, Outcome{Cell: Cell{"weak", "code", place(at)}, Failed: h.Failed}, 20, 0.9)
	}
	h.Context = place(9)
	if r := decide(t, e, h).Ratings[1]; r.Mean() < 0.75 || r.Observations != 0 {
		t.Errorf("in a new context: %+v", r)
	}
	h.Context, h.Candidates[1].Revision = place(0), "v2"
	if r := decide(t, e, h).Ratings[1]; r.strength() > 15 {
		t.Errorf("of a new revision: %+v", r)
	}
	h.Candidates[1].Revision = ""
	e.Forget("first")
	if r := decide(t, decoded(t, encoded(t, e)), h).Ratings[1]; r.Mean() > 0.35 || r.Observations != 0 {
		t.Errorf("once the failed agent is forgotten: %+v", r)
	}
}

func TestStopsHaveAReasonAndTheBestAgentsAnswerStands(t *testing.T) {
	e := NewEvidence()
	spreadOver(e, costing("good", 1), 100, 0.9)
	spreadOver(e, costing("poor", 1), 100, 0.4)
	spreadOver(e, costing("dear", 100), 100, 0.8)
	for reason, h := range map[Reason]Handoff{
		OutOfAttempts:    {Attempts: 0, Failed: []string{"good", "poor"}},
		AllFailed:        {Attempts: 1, Failed: []string{"poor", "good", "dear"}},
		NotWorthRetrying: {Attempts: 1, Failed: []string{"good", "poor"}, SuccessValue: 20},
	} {
		h.Skill, h.Explore, h.Candidates = "code", true, among("good", "poor", "dear").Candidates
		if got := decide(t, e, h); got.Agent != "" || got.Reason != reason || got.Fallback != "good" || got.Plan != nil {
			t.Errorf("%s: got %+v", reason, got)
		}
	}
}

func TestEveryPolicyGivesAProperAnswerToAnyAttempt(t *testing.T) {
	names := []string{"0", "1", "2", "3", "4", "5", "6"}
	for seed, name := range Policies() {
		e, rng, p := NewEvidence(), seeded(seed), mustPolicy(t, name)
		for _, o := range eventful(rng, 800) {
			e.Learn(o)
			h := among(names[:1+rng.IntN(len(names))]...)
			h.Skill, h.Context, h.Failed, h.Attempts = o.Skill, o.Context, o.Failed, 1+rng.IntN(5)
			h.SuccessValue, h.Explore = float64(rng.IntN(3)), rng.IntN(2) == 0
			h.Candidates[0].Prior = Prior{float64(rng.IntN(3)) / 2, []float64{0.001, 2, 1e6}[rng.IntN(3)]}
			d := p.Decide(e, h, rng)
			_, err := json.Marshal(d) // refuses what is not a finite number
			if err != nil || slices.Contains(h.Failed, d.Agent) || d.Agent == "" && h.Failed == nil || len(d.Plan) > h.Attempts {
				t.Fatalf("%s: %+v gave %+v, %v", name, h, d, err)
			}
			tried := slices.Clone(h.Failed)
			for _, step := range d.Plan {
				if slices.Contains(tried, step.Agent) || d.Plan[0].Agent != d.Agent || step.Chance <= 0 || step.Chance >= 1 {
					t.Fatalf("%s: %+v gave %+v", name, h, d)
				}
				tried = append(tried, step.Agent)
			}
		}
	}
}

func BenchmarkPlan(b *testing.B) {
	p, rng := mustPolicy(b, "adaptive"), seeded(1)
	for _, agents := range []int{4, 100} {
		e, h := crowded(agents, 10)
		for _, h.Attempts = range []int{1, 3} {
			b.Run(fmt.Sprint(agents, " agents, ", h.Attempts, " attempts"), func(b *testing.B) {
				for b.Loop() {
					p.Decide(e, h, rng)
				}
			})
		}
	}
}
