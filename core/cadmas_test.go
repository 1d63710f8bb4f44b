package core

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	paperParams = Params{Gamma: 0.5, Delta: 0.05, Transfer: 2}
	evenPrior   = Prior{Confidence: 0.5, Strength: 2}
)

func mustPolicy(t testing.TB, name string) Policy {
	t.Helper()
	p, err := NewPolicy(name, paperParams)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// labelled makes a context from "name=value,name=value".
func labelled(t testing.TB, text string) Context {
	t.Helper()
	labels := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			labels[name] = value
		}
	}
	z, err := NewContext(labels)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func teach(e *Evidence, agent string, z Context, successes, failures int) {
	for i := range successes + failures {
		o := Outcome{Cell: Cell{agent, "code", z}}
		if i < successes {
			o.Score = 1
		}
		e.Learn(o)
	}
}

func among(agents ...string) Handoff {
	h := Handoff{Skill: "code", Explore: true}
	for _, agent := range agents {
		h.Candidates = append(h.Candidates, Candidate{Agent: agent, Prior: evenPrior})
	}
	return h
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func TestMeanVarianceAndScore(t *testing.T) {
	// Beta(9, 3): mean 9/12, variance 27/(144·13), score 0.75 − 0.5·0.120096.
	b := Posterior{9, 3}
	if !near(b.Mean(), 0.75) || !near(b.Variance(), 0.0144231) || !near(b.Score(0.5), 0.689952) {
		t.Errorf("mean %v, variance %v, score %v", b.Mean(), b.Variance(), b.Score(0.5))
	}
}

func TestPriorAndUpdate(t *testing.T) {
	for _, c := range []struct {
		name   string
		prior  Prior
		scores []float64
		want   Posterior
	}{
		{"confidence is split over kappa", Prior{0.8, 2}, nil, Posterior{1.6, 0.4}},
		{"a success and two failures", Prior{0.8, 2}, []float64{1, 0, 0}, Posterior{2.6, 2.4}},
		{"fractional scores", evenPrior, []float64{0.25, 0.5}, Posterior{1.75, 2.25}},
		{"full confidence leaves some doubt", Prior{1, 2}, []float64{1, 1}, Posterior{3.98, 0.02}},
		{"no confidence leaves some hope", Prior{0, 2}, []float64{0}, Posterior{0.02, 2.98}},
		{"counts are never capped", evenPrior, slices.Repeat([]float64{1}, 20000), Posterior{20001, 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := NewEvidence()
			for _, score := range c.scores {
				e.Learn(Outcome{Cell: Cell{Agent: "a", Skill: "code"}, Score: score})
			}
			got := mustPolicy(t, "cadmas").Belief(e, "code", Context{}, Candidate{Agent: "a", Prior: c.prior})
			if !near(got.Alpha, c.want.Alpha) || !near(got.Beta, c.want.Beta) || got.Observations != len(c.scores) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestColdStartTransfer(t *testing.T) {
	// Eight successes give the source the mean 9/10, so it lends (1.8, 0.2).
	for _, c := range []struct {
		name, source, target string
		failures             int
		want                 Posterior
	}{
		{"one step in difficulty", "difficulty=easy", "difficulty=medium", 0, Posterior{2.8, 1.2}},
		{"two steps in difficulty", "difficulty=easy", "difficulty=hard", 0, Posterior{1, 1}},
		{"one of two labels", "difficulty=easy,tool_use=no", "difficulty=easy,tool_use=yes", 0, Posterior{2.8, 1.2}},
		{"both of two labels", "difficulty=easy,tool_use=no", "difficulty=medium,tool_use=yes", 0, Posterior{1, 1}},
		{"a user's label", "repo=flask", "repo=django", 0, Posterior{2.8, 1.2}},
		{"own outcomes outweigh the loan", "repo=flask", "repo=django", 98, Posterior{2.8, 99.2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := NewEvidence()
			teach(e, "a", labelled(t, c.source), 8, 0)
			teach(e, "a", labelled(t, c.target), 0, c.failures)
			got := mustPolicy(t, "cadmas").Belief(e, "code", labelled(t, c.target), among("a").Candidates[0])
			if !near(got.Alpha, c.want.Alpha) || !near(got.Beta, c.want.Beta) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestDelegationRule(t *testing.T) {
	// Means and scores: proven 0.696 and 0.673, close 0.725 and 0.704,
	// lucky 0.750 and 0.653, strong 0.892 and 0.877.
	e := NewEvidence()
	teach(e, "proven", Context{}, 70, 30)
	teach(e, "close", Context{}, 73, 27)
	teach(e, "lucky", Context{}, 2, 0)
	teach(e, "strong", Context{}, 90, 10)
	for _, c := range []struct {
		name, candidates, from, proposed string
		want                             string
		reason                           Reason
		changedBy                        []Factor
	}{
		{"the best score wins", "proven close", "", "proven", "close", BestScore, nil},
		{"the penalty overturns thin evidence", "proven lucky", "", "", "proven", BestScore, []Factor{Uncertainty}},
		{"the holder keeps a task within the margin", "proven close", "proven", "", "proven", WithinMargin, []Factor{Margin}},
		{"a peer clears the margin", "proven strong", "proven", "", "strong", BestScore, nil},
		{"a holder that is no candidate does not compete", "proven close", "strong", "", "close", BestScore, nil},
		{"the proposed agent wins a tie", "x y z", "", "y", "y", TieProposed, nil},
		{"one candidate", "x", "", "", "x", OnlyCandidate, nil},
		{"no candidate", "", "", "", "", NobodyEligible, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := among(strings.Fields(c.candidates)...)
			h.From, h.Proposed = c.from, c.proposed
			got := mustPolicy(t, "cadmas").Decide(e, h, rand.New(rand.NewPCG(1, 1)))
			if got.Agent != c.want || got.Reason != c.reason || !slices.Equal(got.ChangedBy, c.changedBy) {
				t.Errorf("got %q for %s, changed by %v", got.Agent, got.Reason, got.ChangedBy)
			}
		})
	}
}

func TestTiesAreBrokenAtRandom(t *testing.T) {
	for _, name := range Policies() {
		rng, won := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for range 900 {
			won[mustPolicy(t, name).Decide(NewEvidence(), among("a", "b", "c"), rng).Agent]++
		}
		if min(won["a"], won["b"], won["c"]) < 240 {
			t.Errorf("%s: wins out of 900: %v", name, won)
		}
	}
}

func TestDecodedEvidenceGivesTheSameBeliefs(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	contexts := []Context{{}, labelled(t, "difficulty=easy,repo=a"), labelled(t, "difficulty=easy,repo=b")}
	e, restored := NewEvidence(), NewEvidence()
	for range 300 {
		e.Learn(Outcome{Cell: Cell{string(rune('a' + rng.IntN(3))), "code", contexts[rng.IntN(3)]}, Score: rng.Float64()})
	}
	if err := e.Encode(func(r json.RawMessage) error { return restored.Decode(r) }); err != nil {
		t.Fatal(err)
	}
	for _, name := range Policies() {
		p := mustPolicy(t, name)
		for cell := range e.Cells() {
			c := among(cell.Agent).Candidates[0]
			if got, want := p.Belief(restored, cell.Skill, cell.Context, c), p.Belief(e, cell.Skill, cell.Context, c); got != want {
				t.Errorf("%s, %v: got %+v, want %+v", name, cell, got, want)
			}
		}
	}
}
