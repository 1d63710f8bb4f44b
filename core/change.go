package core

import "math"

const (
	// hazard is the prior chance, at each outcome, that an ability has just
	// dropped, and likewise that it has just risen.
	hazard = 1.0 / 5000
	// jump is the size of the changes that are watched for, in log-odds: from
	// 0.9 to 0.55, say. Larger ones are found sooner, smaller ones later.
	jump = 2
	// alarmOdds is the odds at which a change is taken as fact.
	alarmOdds = 10
	// recoveryOdds is the odds that a regression ends while its age doubles.
	recoveryOdds = 0.4
	// initialRegressionAge is the age, in outcomes, with which a regression starts.
	initialRegressionAge = 20
)

// Change says that an agent has become better or worse in a cell.
type Change struct {
	Cell
	// Rose is true for a change for the better.
	Rose bool
	// Outcomes estimates how many of the cell's latest outcomes came after the
	// change. It is at least 1.
	Outcomes int
}

// detector follows the hypothesis that an ability has changed in one direction, at
// an unknown time (Shiryaev's rule). All but Odds are means over that time.
type detector struct {
	Odds float64 `json:"odds"`
	// Onset is the agent's count of outcomes at the first one after the change.
	Onset float64 `json:"onset"`
	// Since then there were Outcomes, which scored Successes against Forecast.
	Outcomes  float64 `json:"outcomes"`
	Successes float64 `json:"successes"`
	Forecast  float64 `json:"forecast"`
}

// observation is an outcome beside what was expected of it.
type observation struct {
	score, forecast float64
	// number is the agent's count of outcomes, this one included.
	number int
}

// observe weighs an observation, given the odds that the ability has moved by shift
// since the last one.
func (w *detector) observe(o observation, shift, fresh float64) {
	// A suspicion that outcomes neither confirm nor refute must not pile up.
	kept := w.Odds * (1 - 1.0/memory)
	odds := kept + fresh
	earlier := kept / odds
	*w = detector{
		Odds:      odds * likelihoodRatio(o.score, o.forecast, shift),
		Onset:     earlier*w.Onset + (1-earlier)*float64(o.number),
		Outcomes:  earlier*w.Outcomes + 1,
		Successes: earlier*w.Successes + o.score,
		Forecast:  earlier*w.Forecast + o.forecast,
	}
}

// shift estimates the change in log-odds. One outcome at the old rate keeps it finite.
func (w detector) shift() float64 {
	before := w.Forecast / w.Outcomes
	return logit((w.Successes+before)/(w.Outcomes+1)) - logit(before)
}

func logit(p float64) float64 { return math.Log(p / (1 - p)) }

// regression remembers that an ability was once greater. It began at a count of
// the task effect's outcomes.
type regression struct {
	Former float64 `json:"former"`
	Began  int     `json:"began"`
}

// recovery returns how far a regressed ability lies below its former level, and
// the odds that it has returned there unseen. The longer a regression has lasted, the
// longer it is expected to go on, so it is probed at growing intervals.
func (a *ability) recovery() (depth, odds float64) {
	idle, age := a.task.Outcomes-a.Seen, max(a.Seen-a.Regression.Began, 0)+initialRegressionAge
	return a.Regression.Former - a.posterior().mean, hazard + (1+a.Rise.Odds)*recoveryOdds*float64(idle)/float64(age)
}

// minRegressionDepth is the depth, in log-odds, at which a regression is over.
const minRegressionDepth = jump / 4.0

func (a *ability) observe(o observation) {
	a.Drop.observe(o, -jump, hazard)
	if a.Regression != nil {
		if depth, odds := a.recovery(); depth > minRegressionDepth {
			a.Rise.observe(o, depth, odds)
			return
		}
		a.Regression, a.Rise = nil, detector{}
	}
	a.Rise.observe(o, jump, hazard)
}

func (a *ability) detector(rise bool) detector {
	if rise {
		return a.Rise
	}
	return a.Drop
}

// detect shows an observation to the cell, its skill and its agent. If one of
// them has changed, it restarts the likeliest, or the narrowest of equals.
func (c *cellEvidence) detect(o observation) []Change {
	c.Last, c.Met = o.number, c.Met<<1
	if o.score >= o.forecast {
		c.Met++
	}
	var changed *ability
	rose, odds := false, float64(alarmOdds)
	for a := &c.ability; a != nil; a = a.above {
		a.observe(o)
		a.noteActivity(o.score)
		for _, rise := range [...]bool{false, true} {
			// A wider change is the bolder claim, and needs twice the odds.
			if w := a.detector(rise); w.Odds > odds {
				changed, rose, odds = a, rise, 2*w.Odds
			}
		}
	}
	if changed == nil {
		return nil
	}
	changes := changed.changes(rose)
	// Near 0 and 1 the trees lie further out than the forecast, which has a prior.
	excess := c.posterior().mean + c.task.posterior().mean - logit(o.forecast)
	changed.accept(rose, changed.detector(rose).shift()-excess)
	return changes
}

// changes lists the cells that have had an outcome since the ability changed,
// and divides those outcomes among them as all their work has been divided.
func (a *ability) changes(rose bool) []Change {
	var (
		since    = a.detector(rose)
		affected []*cellEvidence
		work     int
	)
	a.cells(func(c *cellEvidence) {
		if float64(c.Last) >= math.Round(since.Onset) {
			affected, work = append(affected, c), work+c.Tally.Count
		}
	})
	all := make([]Change, len(affected))
	for i, c := range affected {
		outcomes := since.Outcomes * float64(c.Tally.Count) / float64(work)
		all[i] = Change{c.name(), rose, c.date(int(math.Round(outcomes)), since)}
	}
	return all
}

// maxDatedOutcomes is how many outcomes a cell's Met holds.
const maxDatedOutcomes = 32

// date returns the likeliest number of outcomes since a change, up to most. A
// detector assumes a change of one jump, and so dates a larger one too early.
func (c *cellEvidence) date(most int, since detector) int {
	if most > maxDatedOutcomes {
		return most
	}
	shift, before := since.shift(), since.Forecast/since.Outcomes
	likeliest, best, fit := 1, 0.0, 1.0
	for back := range most {
		if fit *= likelihoodRatio(float64(c.Met>>back&1), before, shift); fit > best {
			likeliest, best = back+1, fit
		}
	}
	return likeliest
}

// likelihoodRatio says how much likelier a score is if the log-odds of its
// forecast have moved by shift.
func likelihoodRatio(score, forecast, shift float64) float64 {
	return math.Exp(shift*score) / (1 + forecast*math.Expm1(shift))
}

// accept takes a suspected change as fact.
func (a *ability) accept(rose bool, shift float64) {
	former, now := a.posterior().mean, a.task.Outcomes
	if a.Regression != nil {
		former = a.Regression.Former
	}
	a.restart(shift)
	a.Regression = nil
	if !rose {
		a.Regression = &regression{former, now}
	}
	for above := a.above; above != nil; above = above.above {
		above.Drop, above.Rise = detector{}, detector{}
	}
}

// withRecovery mixes into a belief the chance that a regression has ended, and returns the
// Beta with the mixture's mean and variance.
func (a *ability) withRecovery(b Posterior) Posterior {
	depth, odds := a.recovery()
	if depth <= minRegressionDepth {
		return b
	}
	odds += a.Rise.Odds
	back, low := odds/(1+odds), b.Mean()
	high := low / (low + (1-low)*math.Exp(-min(depth, maxLogOdds)))
	mean := low + back*(high-low)
	within := ((1-back)*low*(1-low) + back*high*(1-high)) / (b.Alpha + b.Beta + 1)
	between := back * (1 - back) * (high - low) * (high - low)
	strength := mean*(1-mean)/(within+between) - 1
	// No Beta with a peak is as wide as two far-apart ones; stop short of a U.
	strength = max(strength, 1)
	return Posterior{mean * strength, (1 - mean) * strength}
}
