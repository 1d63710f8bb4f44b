// Package report sums up comparisons of routers, with paired bootstrap
// intervals, for a terminal, a script or a browser.
package report

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/lab/episode"
)

// Report is the outcome of one command. Its JSON form is promised to scripts.
type Report struct {
	Version   int    `json:"version"`
	Title     string `json:"title"`
	About     string `json:"about,omitempty"`
	Simulated bool   `json:"simulated"`
	Cases     []Case `json:"cases"`
	// Overall compares regrets over all cases, if there are several with the same policies.
	Overall *Overall `json:"overall,omitempty"`
	// Sidecar is set if a running sidecar did the routing.
	Sidecar *Sidecar `json:"sidecar,omitempty"`
}

// Sidecar says where a replay left its decisions.
type Sidecar struct {
	URL       string `json:"url"`
	Namespace string `json:"namespace"`
	// Decisions are in the order of the tasks.
	Decisions []Decision `json:"decisions"`
}

// Decision links a task to the decision that routed it.
type Decision struct {
	Task string `json:"task"`
	ID   string `json:"id"`
}

// Case holds the figures of one file or simulated world.
type Case struct {
	Name     string         `json:"name"`
	About    string         `json:"about,omitempty"`
	Seeds    int            `json:"seeds"`
	Tasks    int            `json:"tasks"`
	Team     int            `json:"team"`
	Measure  episode.Metric `json:"measure"`
	Policies []Row          `json:"policies"`
	Best     Row            `json:"best_single_agent"`
	// BestOrder is set if a task had several attempts.
	BestOrder *Row `json:"best_fixed_order,omitempty"`
	Chance    Row  `json:"random_pick"`
	// Singles gives all tasks to each agent in turn. It is empty if the teams differed.
	Singles []Row `json:"single_agents,omitempty"`
}

// Row is one way of routing.
type Row struct {
	Name    string                       `json:"name"`
	Figures map[episode.Metric]*Estimate `json:"figures"`
	// Differences are this row's figures less the first policy's, seed by seed.
	Differences map[episode.Metric]*Estimate `json:"differences,omitempty"`
	// Order names the agents of a fixed order, if it was the same in every episode.
	Order []string `json:"order,omitempty"`
	// Published is another's figure for the case's measure.
	Published *float64 `json:"published,omitempty"`
	// Curve is the mean cumulative regret at the end of equal spans of tasks.
	Curve []float64 `json:"regret_curve,omitempty"`
	Work  []Work    `json:"work,omitempty"`

	means map[episode.Metric]bootstrap
}

// Work is what one agent was given in one context, as a mean over seeds.
type Work struct {
	Agent     string  `json:"agent"`
	Context   string  `json:"context"`
	Tasks     float64 `json:"tasks"`
	Successes float64 `json:"successes"`
}

// New sums up comparisons.
func New(title string, comparisons []episode.Comparison) Report {
	r := Report{Version: 1, Title: title}
	for _, c := range comparisons {
		r.Cases = append(r.Cases, caseOf(c))
	}
	r.Overall = overallOf(r.Cases)
	return r
}

func caseOf(c episode.Comparison) Case {
	out := Case{Name: c.Name, About: c.About, Seeds: len(c.Rounds), Tasks: c.Tasks, Team: c.Team, Measure: cmp.Or(c.Measure, episode.Regret)}
	for i, contender := range c.Contenders {
		row := rowOf(contender.Name, c.Rounds, func(r episode.Round) episode.Result { return r.Contenders[i] })
		if figure, ok := c.Published[row.Name]; ok {
			row.Published = &figure
		}
		if i > 0 {
			row.compareWith(out.Policies[0])
		}
		out.Policies = append(out.Policies, row)
	}
	out.Best = rowOf("best single agent", c.Rounds, func(r episode.Round) episode.Result { return r.Best })
	out.Chance = rowOf("random pick", c.Rounds, func(r episode.Round) episode.Result { return r.Chance })
	out.Best.compareWith(out.Policies[0])
	out.Chance.compareWith(out.Policies[0])
	if first := c.Rounds[0].BestOrder; first != nil {
		out.BestOrder = new(rowOf("best fixed order", c.Rounds, func(r episode.Round) episode.Result { return *r.BestOrder }))
		out.BestOrder.compareWith(out.Policies[0])
		if !slices.ContainsFunc(c.Rounds, func(r episode.Round) bool { return !slices.Equal(r.BestOrder.Order, first.Order) }) {
			out.BestOrder.Order = first.Order
		}
	}

	team := slices.Sorted(maps.Keys(c.Rounds[0].Singles))
	if slices.ContainsFunc(c.Rounds, func(r episode.Round) bool { return !slices.Equal(team, slices.Sorted(maps.Keys(r.Singles))) }) {
		return out
	}
	for _, agent := range team {
		single := rowOf(agent, c.Rounds, func(r episode.Round) episode.Result { return r.Singles[agent] })
		single.means = nil
		out.Singles = append(out.Singles, single)
	}
	slices.SortStableFunc(out.Singles, func(a, b Row) int { return cmp.Compare(b.mean(episode.Success), a.mean(episode.Success)) })
	return out
}

func rowOf(name string, rounds []episode.Round, pick func(episode.Round) episode.Result) Row {
	row := Row{Name: name, Figures: map[episode.Metric]*Estimate{}, means: map[episode.Metric]bootstrap{}}
	values, work := map[episode.Metric][]float64{}, map[episode.Assignment]episode.Work{}
	weight := 1 / float64(len(rounds))
	row.Curve = make([]float64, len(pick(rounds[0]).Curve))
	for _, round := range rounds {
		result := pick(round)
		floats.AddScaled(row.Curve, weight, result.Curve)
		for metric, value := range result.Figures {
			values[metric] = append(values[metric], value)
		}
		for at, w := range result.Work {
			work[at] = episode.Work{Tasks: work[at].Tasks + weight*w.Tasks, Successes: work[at].Successes + weight*w.Successes}
		}
	}
	for metric, all := range values {
		row.means[metric] = meanOf(all)
		row.Figures[metric] = row.means[metric].estimate()
	}
	for at, w := range work {
		row.Work = append(row.Work, Work{at.Agent, at.Context, w.Tasks, w.Successes})
	}
	slices.SortFunc(row.Work, func(a, b Work) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.Agent, b.Agent)) })
	return row
}

func (r *Row) compareWith(first Row) {
	r.Differences = map[episode.Metric]*Estimate{}
	for metric, mean := range r.means {
		if difference := mean.with(first.means[metric], minus).estimate(); difference != nil {
			r.Differences[metric] = difference
		}
	}
}

// mean returns 0 for a figure that the row lacks.
func (r Row) mean(metric episode.Metric) float64 {
	if e := r.Figures[metric]; e != nil {
		return e.Mean
	}
	return 0
}

func (c Case) rows() []Row {
	rows := slices.Clone(c.Policies)
	if c.BestOrder != nil {
		rows = append(rows, *c.BestOrder)
	}
	return append(rows, c.Best, c.Chance)
}
