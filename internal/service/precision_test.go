// Thousands of simulated tasks take too long under the race detector.
//go:build !race

package service_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/scenario"
	"cadmas/internal/service"
)

var seeds = flag.Uint64("seeds", 16, "episodes for each row of TestMisdelegationPrecisionAndRecall")

const (
	flipWorld = `
version: 1
tasks: 400
proposed: a
agents:
  a: {success: {x: 0.9, y: 0.25}}
  b: {success: {x: 0.25, y: 0.9}}
  generalist: {success: 0.55}
`
	shiftWorld = `
version: 1
tasks: 500
proposed: drifter
agents:
  drifter: {success: 0.9, changes: [{at: 250, success: 0.2}]}
  generalist: {success: 0.6}
  weak: {success: 0.4, count: 3}
`
	flipWarmup  = "warmup: {x: 20, y: 20}\n"
	shiftWarmup = "warmup: {any: 20}\n"
)

// With -v this prints the table in docs/results.md.
func TestMisdelegationPrecisionAndRecall(t *testing.T) {
	for _, c := range []struct {
		name, world, policy string
		mode                contract.Mode
		// cold rows have no target: an agent that is never tried leaves no evidence.
		cold bool
	}{
		{"flip, static", flipWorld + flipWarmup, "static", contract.Live, false},
		{"flip, shadow", flipWorld + flipWarmup, "adaptive", contract.Shadow, false},
		{"sudden shift, static", shiftWorld + shiftWarmup, "static", contract.Live, false},
		{"sudden shift, shadow", shiftWorld + shiftWarmup, "adaptive", contract.Shadow, false},
		{"sudden shift, adaptive", shiftWorld + shiftWarmup, "adaptive", contract.Live, false},
		{"flip, static, cold", flipWorld, "static", contract.Live, true},
		{"flip, shadow, cold", flipWorld, "adaptive", contract.Shadow, true},
		{"sudden shift, static, cold", shiftWorld, "static", contract.Live, true},
		{"sudden shift, shadow, cold", shiftWorld, "adaptive", contract.Shadow, true},
		{"sudden shift, adaptive, cold", shiftWorld, "adaptive", contract.Live, true},
	} {
		if c.cold && !testing.Verbose() {
			continue
		}
		parsed, err := scenario.Parse(c.name, []byte(c.world))
		if err != nil {
			t.Fatal(err)
		}
		settings := service.DefaultSettings()
		settings.Policy, settings.Mode = c.policy, c.mode
		var sum confusion
		for seed := range *seeds {
			sum.play(t, settings, parsed.Worlds[0].Episode(seed+1))
		}
		precision, recall := float64(sum.both)/float64(sum.flagged), float64(sum.both)/float64(sum.real)
		row := fmt.Sprintf("%-29s precision %.3f of %5d flagged, recall %.3f of %5d true", c.name, precision, sum.flagged, recall, sum.real)
		if t.Log(row); !c.cold && (sum.both == 0 || precision < 0.9 || recall < 0.5) {
			t.Error("below the target: " + row)
		}
	}
}

type confusion struct{ flagged, real, both int }

func (c *confusion) play(t *testing.T, settings service.Settings, world episode.Episode) {
	svc, err := service.InMemory(settings, service.Options{Seed: world.Seed})
	if err != nil {
		t.Fatal(err)
	}
	var failures []episode.Observation
	player := episode.Player{Router: svc, Observe: func(o episode.Observation) {
		if o.Scores[o.Agent] == 0 {
			failures = append(failures, o)
		}
	}}
	if _, err := player.Play(t.Context(), world); err != nil {
		t.Fatal(err)
	}
	for _, o := range failures {
		record, err := svc.Decision(t.Context(), "", o.Decision.ID)
		if err != nil {
			t.Fatal(err)
		}
		flagged := record.Outcomes[0].Verdict == contract.VerdictMisdelegation
		truly := slices.Max(o.Rates) >= o.Rates[o.Agent]+0.1 && o.Decision.Reason != core.Explore
		if flagged {
			c.flagged++
		}
		if truly {
			c.real++
		}
		if flagged && truly {
			c.both++
		}
	}
}
