package core

import (
	"math/rand/v2"
	"testing"
)

// formations is a simulated backbone. Its rates are for queries that were planned solo, and as a team.
type formations struct {
	solo, team   [2]float64
	teamCost     float64
	successValue float64
	// plannedTeam is the share of queries for which the planner wants a team.
	plannedTeam float64
}

// teamShare returns the share of teams in the hundred plans that follow 200 outcomes, over several seeds.
func (w formations) teamShare() (share float64) {
	const seeds = 16
	for seed := range uint64(seeds) {
		e, rng := NewEvidence(), rand.New(rand.NewPCG(seed, 1))
		for i := range 300 {
			task, kind := TeamTask{Skill: "code", Planned: Solo}, 0
			if rng.Float64() < w.plannedTeam {
				task.Planned, kind = AsTeam, 1
			}
			chosen := Formation(ChooseFormation(e, FormationRequest{TeamTask: task, SuccessValue: w.successValue}, rng).Agent)
			rate, cost := w.solo[kind], 1.0
			if chosen == AsTeam {
				rate, cost = w.team[kind], w.teamCost
				share += float64(i/200) / (100 * seeds)
			}
			o := Outcome{Cell: task.Cell(chosen), Cost: &cost}
			if rng.Float64() < rate {
				o.Score = 1
			}
			e.Learn(o)
		}
	}
	return share
}

func TestAfter200OutcomesTeamsAreUsedWhereTheyPay(t *testing.T) {
	type rates = [2]float64
	for _, tt := range []struct {
		name  string
		world formations
		teams bool
	}{
		{"teams hurt, against the plan", formations{rates{0, 0.6}, rates{0, 0.5}, 10, 0, 1}, false},
		{"teams hurt, as planned", formations{rates{0.6}, rates{0.5}, 10, 0, 0}, false},
		{"teams gain a little at a hundred times the cost", formations{rates{0, 0.85}, rates{0, 0.87}, 100, 0, 1}, false},
		{"teams help, against the plan", formations{rates{0.5}, rates{0.7}, 10, 0, 0}, true},
		{"teams help, as planned", formations{rates{0, 0.5}, rates{0, 0.7}, 10, 0, 1}, true},
		{"teams help less than they cost", formations{rates{0, 0.5}, rates{0, 0.7}, 10, 20, 1}, false},
		{"teams help more than they cost", formations{rates{0.5}, rates{0.7}, 10, 200, 0}, true},
		{"teams help, and the planner gives them the hard queries", formations{rates{0.7, 0.1}, rates{0.95, 0.35}, 10, 0, 0.5}, true},
	} {
		share := tt.world.teamShare()
		if t.Logf("%s: %.2f", tt.name, share); tt.teams && share < 0.8 || !tt.teams && share > 0.2 {
			t.Errorf("%s: %.2f of the plans are teams", tt.name, share)
		}
	}
}

func TestTheOrderOfFormations(t *testing.T) {
	hopeless, task := NewEvidence(), TeamTask{Skill: "code", Planned: AsTeam}
	for range 200 {
		hopeless.Learn(Outcome{Cell: task.Cell(AsTeam), Failed: []string{"solo"}})
	}
	for _, tt := range []struct {
		name     string
		evidence *Evidence
		request  FormationRequest
		want     Formation
		reason   Reason
	}{
		{"the plan holds until there are outcomes", NewEvidence(), FormationRequest{}, AsTeam, AsPlanned},
		{"with attempts it goes alone first", NewEvidence(), FormationRequest{Attempts: 2}, Solo, SoloFirst},
		{"the team gets what failed", NewEvidence(), FormationRequest{Attempts: 1, Failed: []string{"solo"}}, AsTeam, OnlyCandidate},
		{"unless it never mends anything", hopeless, FormationRequest{Attempts: 1, Failed: []string{"solo"}}, "", NotWorthRetrying},
		{"or no attempt is left", NewEvidence(), FormationRequest{Failed: []string{"solo"}}, "", OutOfAttempts},
		{"or there is only one role", NewEvidence(), FormationRequest{SoloOnly: true, Attempts: 1, Failed: []string{"solo"}}, "", AllFailed},
	} {
		tt.request.TeamTask = task
		if d := ChooseFormation(tt.evidence, tt.request, rand.New(rand.NewPCG(1, 1))); Formation(d.Agent) != tt.want || d.Reason != tt.reason {
			t.Errorf("%s: got %q for the reason %s", tt.name, d.Agent, d.Reason)
		}
	}
}
