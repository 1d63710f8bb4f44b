package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

const (
	// namedAgents is how many agents a period tells apart.
	namedAgents = 8
	// Periods are joined until they hold steadyPeriod outcomes on average, unless
	// that would leave fewer than fewestPeriods.
	steadyPeriod  = 30
	fewestPeriods = 8
)

// Activity returns success, cost and share of work over time.
func (r *Reader) Activity(_ context.Context, q contract.ActivityQuery) (contract.Activity, error) {
	if err := q.Validate(); err != nil {
		return contract.Activity{}, err
	}
	var activity contract.Activity
	var step time.Duration
	var periods []fold.Period
	var changes []fold.CellDetection
	r.ledger.View(contract.NamespaceOf(q.Namespace), func(state *fold.State) {
		activity, changes = allTime(state), state.Trends.Changes()
		step, periods = state.Trends.Periods(time.Duration(q.Seconds) * time.Second)
		if total, recent := state.Trends.TriageCounts(time.Duration(q.Seconds) * time.Second); total.Requests > 0 {
			activity.Triage = &contract.TriageActivity{Total: contract.TriageCounts(total), Recent: contract.TriageCounts(recent)}
		}
	})

	var total fold.Tally
	byAgent := map[string]fold.Tally{}
	for _, period := range periods {
		total = total.Plus(sumOf(period))
		for agent, tally := range period.Agents {
			byAgent[agent] = byAgent[agent].Plus(tally)
		}
	}
	agents := slices.SortedFunc(maps.Keys(byAgent), func(a, b string) int {
		return cmp.Or(byAgent[b].Outcomes-byAgent[a].Outcomes, strings.Compare(a, b))
	})
	step = steadyStep(step, periods, total.Outcomes)
	activity.Work, activity.StepSeconds = workOf(total), step.Seconds()
	activity.Periods = joinPeriods(periods, step, agents[:min(len(agents), namedAgents)])
	activity.Agents, activity.Changes = make([]contract.AgentWork, len(agents)), []contract.CellChange{}
	for i, agent := range agents {
		activity.Agents[i] = contract.AgentWork{Agent: agent, Work: workOf(byAgent[agent])}
	}
	for _, c := range changes {
		if len(periods) > 0 && c.At >= periods[0].Start {
			activity.Changes = append(activity.Changes, contract.CellChange{
				Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels(), Change: changeOf(c.Detection), Cells: c.Cells,
			})
		}
	}
	return activity, nil
}

// allTime returns the parts of the activity that no span of time limits.
func allTime(state *fold.State) contract.Activity {
	a := contract.Activity{Shadow: shadowOf(state)}
	if e := state.Trends.Escalations(); e != (fold.Escalations{}) {
		a.Escalation = &contract.Escalation{First: workOf(e.First), Later: workOf(e.Later)}
	}
	if perTask, tasks, kept := state.Rollout.Pacer.Spending(); tasks > 0 {
		a.Spending = &contract.Spending{PerTask: perTask, Tasks: tasks, Kept: kept}
	}
	return a
}

func changeOf(d fold.Detection) contract.Change {
	return contract.Change{Time: time.Unix(0, d.At).UTC(), Rose: d.Rose, Outcomes: d.Outcomes}
}

// steadyStep doubles the step until a period's success rate is more than noise.
func steadyStep(step time.Duration, periods []fold.Period, outcomes int) time.Duration {
	if len(periods) == 0 {
		return step
	}
	count := int((periods[len(periods)-1].Start-periods[0].Start)/int64(step)) + 1
	for ; count >= 2*fewestPeriods && outcomes < steadyPeriod*count; count /= 2 {
		step *= 2
	}
	return step
}

func joinPeriods(periods []fold.Period, step time.Duration, named []string) []contract.Period {
	joined := []contract.Period{}
	if len(periods) == 0 {
		return joined
	}
	for start := periods[0].Start - periods[0].Start%int64(step); len(periods) > 0; start += int64(step) {
		var sum fold.Tally
		byAgent := make([]int, len(named))
		for ; len(periods) > 0 && periods[0].Start < start+int64(step); periods = periods[1:] {
			sum = sum.Plus(sumOf(periods[0]))
			for i, agent := range named {
				byAgent[i] += periods[0].Agents[agent].Outcomes
			}
		}
		joined = append(joined, contract.Period{Start: time.Unix(0, start).UTC(), Work: workOf(sum), ByAgent: byAgent})
	}
	return joined
}

// sumOf adds in a fixed order, so that the same outcomes give the same last digit.
func sumOf(period fold.Period) (sum fold.Tally) {
	for _, agent := range slices.Sorted(maps.Keys(period.Agents)) {
		sum = sum.Plus(period.Agents[agent])
	}
	return sum
}

func workOf(t fold.Tally) contract.Work {
	return contract.Work{
		Outcomes: t.Outcomes, Misdelegations: t.Misdelegations, Costed: t.Costed,
		Success: mean(t.Score, t.Outcomes), Cost: mean(t.Cost, t.Costed), Tokens: mean(t.Tokens, t.Counted),
	}
}

func mean(sum float64, count int) *float64 {
	if count == 0 {
		return nil
	}
	return new(sum / float64(count))
}
