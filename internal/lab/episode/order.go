package episode

import (
	"cmp"
	"slices"
)

// keptOrders is how many orders of each length are extended. With three
// attempts, the search is exhaustive for a team of up to 32.
const keptOrders = 1000

// fixedOrder is one order of agents for every task.
type fixedOrder struct {
	agents        []int
	success, cost float64
}

// move plays a step. If no answer passes, that of the best agent alone stands.
func (o fixedOrder) move(step Step, alone []float64) Move {
	best := o.agents[0]
	for i, agent := range o.agents {
		if step.Verdicts[agent] {
			return Move{Agent: agent, Tried: o.agents[:i+1]}
		}
		if alone[agent] >= alone[best] {
			best = agent
		}
	}
	return Move{Agent: best, Tried: o.agents}
}

// bestOrder returns the result of the fixed order that does best in hindsight,
// under the episode's judge: that with the most success less cost at the
// episode's success value, and the cheapest of equals.
func bestOrder(e Episode) Result {
	alone := make([]float64, len(e.Team))
	for agent := range alone {
		alone[agent] = single(e, agent).Figures[Success]
	}
	net := func(o fixedOrder) float64 {
		if e.SuccessValue == 0 {
			return o.success
		}
		return o.success - o.cost/e.SuccessValue
	}
	better := func(a, b fixedOrder) int { return cmp.Or(cmp.Compare(net(b), net(a)), cmp.Compare(a.cost, b.cost)) }
	var winners []fixedOrder
	kept := []fixedOrder{{}}
	for range min(e.Attempts, len(e.Team)) {
		kept = extend(e, kept, alone)
		slices.SortStableFunc(kept, better)
		kept, winners = kept[:min(len(kept), keptOrders)], append(winners, kept[0])
	}
	best, moves := slices.MinFunc(winners, better), make([]Move, len(e.Steps))
	for i, step := range e.Steps {
		moves[i] = best.move(step, alone)
	}
	result := Score(e, moves)
	for _, agent := range best.agents {
		result.Order = append(result.Order, e.Team[agent].Name)
	}
	result.Work = nil
	return result
}

// extend returns every order that is one of these with another agent at its end.
func extend(e Episode, orders []fixedOrder, alone []float64) (longer []fixedOrder) {
	for _, start := range orders {
		for agent := range e.Team {
			if slices.Contains(start.agents, agent) {
				continue
			}
			o := fixedOrder{agents: append(slices.Clip(start.agents), agent)}
			for _, step := range e.Steps {
				move := o.move(step, alone)
				o.success, o.cost = o.success+step.Scores[move.Agent], o.cost+step.cost(move.Tried)
			}
			longer = append(longer, o)
		}
	}
	return longer
}

func (s Step) cost(tried []int) (sum float64) {
	if s.Costs == nil {
		return 0
	}
	for _, agent := range tried {
		sum += s.Costs[agent]
	}
	return sum
}
