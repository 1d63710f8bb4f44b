package core

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
)

func TestForgettingAnAgentLeavesAboutWhatTheOthersTaught(t *testing.T) {
	policy, err := NewPolicy("adaptive", Params{})
	if err != nil {
		t.Fatal(err)
	}
	own, _ := NewContext(map[string]string{"language": "go"})
	rng, with, without := rand.New(rand.NewPCG(1, 1)), NewEvidence(), NewEvidence()
	for range 200 {
		with.Learn(Outcome{Cell: Cell{Agent: "broken", Skill: "code"}})
		with.Learn(Outcome{Cell: Cell{"broken", "only its own", own}})
		good := Outcome{Cell: Cell{Agent: "good", Skill: "code"}, Score: math.Round(rng.Float64() + 0.35)}
		with.Learn(good)
		without.Learn(good)
	}
	with.Forget("broken")
	restored := NewEvidence()
	if err := with.Encode(func(record json.RawMessage) error { return restored.Decode(record) }); err != nil {
		t.Fatal(err)
	}
	for _, c := range []Cell{{Agent: "broken", Skill: "code"}, {"broken", "only its own", own}, {Agent: "good", Skill: "code"}} {
		belief := func(e *Evidence) Belief {
			return policy.Belief(e, c.Skill, c.Context, Candidate{Agent: c.Agent, Prior: Prior{Confidence: 0.5, Strength: 2}})
		}
		got, want := belief(with), belief(without)
		if got.Observations != want.Observations || math.Abs(got.Mean()-want.Mean()) > 0.05 || belief(restored) != got {
			t.Errorf("%v: got %+v, and %+v when restored; want about %+v", c, got, belief(restored), want)
		}
	}
}
