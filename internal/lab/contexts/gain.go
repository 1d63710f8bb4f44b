package contexts

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	folds   = 5
	repeats = 10
	// shrinkage is how many tasks the wider group's means are worth in a narrower one's.
	shrinkage = 10
	// z95 is the half-width of a 95% interval, in standard errors.
	z95 = 1.96
)

// Interval is an estimate with its 95% interval, in points of success.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

func points(mean, variance float64, n int) Interval {
	margin := z95 * math.Sqrt(variance/float64(n))
	return Interval{100 * mean, 100 * (mean - margin), 100 * (mean + margin)}
}

// wilson is Wilson's interval for a rate. It is too wide, if anything, for scores between 0 and 1.
func wilson(mean float64, tasks int) Interval {
	n, zz := float64(tasks), z95*z95
	centre, margin := mean+zz/(2*n), z95*math.Sqrt(mean*(1-mean)/n+zz/(4*n*n))
	return Interval{100 * mean, 100 * (centre - margin) / (1 + zz/n), 100 * (centre + margin) / (1 + zz/n)}
}

// heldOut has, for each repeat of a cross-validation, the score on each task of
// the agent that the other folds chose.
type heldOut [repeats][]float64

// over returns the mean gain over another way of choosing, task by task. The
// repeats steady the estimate, and are no further evidence, so the variance is that of one.
func (h heldOut) over(other heldOut) *Interval {
	var mean, variance float64
	for i := range h {
		m, v := stat.MeanVariance(floats.SubTo(make([]float64, len(h[i])), h[i], other[i]), nil)
		mean, variance = mean+m/repeats, variance+v/repeats
	}
	return new(points(mean, variance, len(h[0])))
}

// The ways to choose an agent, each of which narrows the one before.
const (
	oneForAll = iota
	bySkill
	byContext
	levels
)

// choosing is tasks that every agent ran.
type choosing struct {
	// scores has a row for each task, and groups its group at each level.
	scores [][]float64
	groups [][levels]int
	// ids numbers the groups.
	ids    map[[levels]string]int
	chosen [levels]heldOut
}

// newChoosing takes the agents in order of name, so that no held-out score breaks a tie.
func newChoosing(tasks []Task) choosing {
	c := choosing{scores: make([][]float64, len(tasks)), groups: make([][levels]int, len(tasks)), ids: map[[levels]string]int{}}
	agents := slices.Sorted(maps.Keys(tasks[0].Scores))
	for i, t := range tasks {
		for _, agent := range agents {
			c.scores[i] = append(c.scores[i], t.Scores[agent])
		}
		for level, key := range [levels][levels]string{{}, {"skill", t.Skill}, {"context", t.Skill, t.Context}} {
			if _, known := c.ids[key]; !known {
				c.ids[key] = len(c.ids)
			}
			c.groups[i][level] = c.ids[key]
		}
	}
	for level := range levels {
		c.chosen[level] = c.crossValidate(level)
	}
	return c
}

// gain returns what choosing at a level gains over the level before it. Where
// agents tie, cross-validation does badly by chance, so a gain is sure only if it
// also holds against the agents that did best in hindsight.
func (c choosing) gain(level int) *Interval {
	narrow := c.chosen[level]
	gain := narrow.over(c.chosen[level-1])
	if gain.Low > 0 {
		best := make([]float64, len(c.scores))
		c.choose(level-1, func(int) (learn, score bool) { return true, true }, best)
		gain.Low = min(gain.Low, narrow.over(heldOut(slices.Repeat([][]float64{best}, repeats))).Low)
	}
	return gain
}

// crossValidate gives equally many tasks the same folds, so that two taggers can be compared.
func (c choosing) crossValidate(level int) (chosen heldOut) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range chosen {
		chosen[i] = make([]float64, len(c.scores))
		order := rng.Perm(len(c.scores))
		for fold := range folds {
			c.choose(level, func(task int) (learn, score bool) { return order[task]%folds != fold, order[task]%folds == fold }, chosen[i])
		}
	}
	return chosen
}

// choose learns each group's best agent from some tasks, and records its score on
// others. A group's means are drawn towards those of the wider one.
func (c choosing) choose(level int, use func(task int) (learn, score bool), chosen []float64) {
	agents := len(c.scores[0])
	totals, tasks := slices.Collect(slices.Chunk(make([]float64, agents*len(c.ids)), agents)), make([]float64, len(c.ids))
	for i, groups := range c.groups {
		if learn, _ := use(i); learn {
			for _, group := range groups[:level+1] {
				floats.Add(totals[group], c.scores[i])
				tasks[group]++
			}
		}
	}
	means := make([]float64, agents)
	for i, groups := range c.groups {
		if _, score := use(i); score {
			clear(means)
			for _, group := range groups[:level+1] {
				floats.AddScaledTo(means, totals[group], shrinkage, means)
				floats.Scale(1/(tasks[group]+shrinkage), means)
			}
			chosen[i] = c.scores[i][floats.MaxIdx(means)]
		}
	}
}
