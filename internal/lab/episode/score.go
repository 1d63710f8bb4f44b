package episode

import (
	"math"
	"slices"
)

// Metric names a figure. Each is a mean over the scored tasks of an episode.
type Metric string

// The metrics.
const (
	// Success is the score of the chosen agent.
	Success Metric = "success"
	// Regret is the success lost against the episode's benchmark.
	Regret Metric = "regret"
	// Misroutes is the share of tasks that went to an agent with less than the best rate.
	Misroutes Metric = "misroutes"
	// Calibration is how far the belief in the chosen agent lay from its rate.
	Calibration Metric = "calibration_error"
	// Cost is the cost of the chosen agent, or of all attempts.
	Cost Metric = "cost"
	// Attempts is the number of agents that were given a task.
	Attempts Metric = "attempts"
	// Divergence is how far apart two observers' beliefs in one agent lie at the end.
	Divergence Metric = "divergence"
)

// Metrics lists the metrics in the order of a report.
var Metrics = []Metric{Success, Regret, Misroutes, Calibration, Cost, Attempts, Divergence}

// Result is how one way of routing did in one episode.
type Result struct {
	// Figures lacks the metrics that do not apply.
	Figures map[Metric]float64
	// Curve is the cumulative regret at the end of each of up to 100 equal spans.
	Curve []float64
	Work  map[Assignment]Work
	// Order names the agents of a fixed order.
	Order []string
}

// Assignment is one agent in one context.
type Assignment struct {
	Agent, Context string
}

// Work sums tasks and their scores.
type Work struct {
	Tasks, Successes float64
}

const curvePoints = 100

// Score sums up the moves that were made in an episode.
func Score(e Episode, moves []Move) Result {
	r := score(e, func(step, agent int) float64 { return indicator(moves[step].Agent == agent) })
	var miss, believed, tasks, attempts, cost float64
	for i, step := range e.Steps {
		if step.Unscored {
			continue
		}
		m := moves[i]
		first := m.Agent
		if m.Tried != nil {
			first, tasks, attempts, cost = m.Tried[0], tasks+1, attempts+float64(len(m.Tried)), cost+step.cost(m.Tried)
		}
		if m.Believed != nil {
			miss += math.Abs(*m.Believed - step.Rates[first])
			believed++
		}
	}
	if tasks > 0 {
		r.Figures[Attempts] = attempts / tasks
		if _, costed := r.Figures[Cost]; costed {
			r.Figures[Cost] = cost / tasks
		}
	}
	if believed > 0 {
		r.Figures[Calibration] = miss / believed
	}
	return r
}

// single is the result of giving every task to one agent.
func single(e Episode, only int) Result {
	return score(e, func(_, agent int) float64 { return indicator(agent == only) })
}

// chance is the expected result of drawing an agent for each task.
func chance(e Episode) Result {
	return score(e, func(_, _ int) float64 { return 1 / float64(len(e.Team)) })
}

// score takes the share of each step that went to each agent.
func score(e Episode, share func(step, agent int) float64) Result {
	r := Result{Figures: map[Metric]float64{}, Work: map[Assignment]Work{}}
	var tasks, success, regret, misroutes, cost, costed float64
	points := min(curvePoints, len(e.Steps))
	for i, step := range e.Steps {
		best := slices.Max(step.Rates)
		for agent, member := range e.Team {
			w := share(i, agent)
			if w == 0 || step.Unscored {
				continue
			}
			tasks += w
			success += w * step.Scores[agent]
			regret += w * step.Regrets[agent]
			misroutes += w * indicator(step.Rates[agent] < best-1e-9)
			if step.Costs != nil {
				cost += w * step.Costs[agent]
				costed += w
			}
			at := Assignment{member.Name, step.Context}
			r.Work[at] = Work{r.Work[at].Tasks + w, r.Work[at].Successes + w*step.Scores[agent]}
		}
		if (i+1)*points/len(e.Steps) > len(r.Curve) {
			r.Curve = append(r.Curve, regret)
		}
	}
	if tasks > 0 {
		r.Figures[Success], r.Figures[Regret], r.Figures[Misroutes] = success/tasks, regret/tasks, misroutes/tasks
	}
	if e.Attempts > 1 {
		delete(r.Figures, Misroutes) // the best agent is not the best one to try first
	}
	if costed > 0 {
		r.Figures[Cost] = cost / costed
	}
	return r
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
