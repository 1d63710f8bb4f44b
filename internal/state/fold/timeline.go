package fold

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

const day = 24 * time.Hour

// resolutions says how finely each timeline divides time, and how far it
// reaches back from the latest outcome.
var resolutions = [...]struct{ step, reach time.Duration }{
	{250 * time.Millisecond, 20 * time.Second},
	{time.Second, 2 * time.Minute},
	{15 * time.Second, 15 * time.Minute},
	{2 * time.Minute, 2 * time.Hour},
	{20 * time.Minute, day},
	{3 * time.Hour, 7 * day},
	{day, 90 * day},
}

// Tally sums scored outcomes. Costed counts those with a cost, and Counted those with tokens.
type Tally struct {
	Outcomes       int     `json:"n"`
	Score          float64 `json:"score,omitempty"`
	Costed         int     `json:"costed,omitempty"`
	Cost           float64 `json:"cost,omitempty"`
	Counted        int     `json:"counted,omitempty"`
	Tokens         float64 `json:"tokens,omitempty"`
	Misdelegations int     `json:"misdelegations,omitempty"`
}

// tallyOf takes an outcome with a score, or with usage that followed one.
func tallyOf(o *event.Outcome) (t Tally) {
	var earlier core.Usage
	if o.Late != nil {
		earlier = o.Late.Earlier
	} else {
		t = Tally{Outcomes: 1, Score: *o.Score, Misdelegations: misdelegations(o.Verdict)}
	}
	t.Costed, t.Cost = figure(o.TotalUsage().Cost, earlier.Cost)
	t.Counted, t.Tokens = figure(o.Tokens, earlier.Tokens)
	return t
}

func figure(amount, earlier *float64) (count int, sum float64) {
	switch {
	case amount == nil:
		return 0, 0
	case earlier != nil:
		return 0, *amount
	}
	return 1, *amount
}

func misdelegations(v contract.Verdict) int {
	if v == contract.VerdictMisdelegation {
		return 1
	}
	return 0
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{
		t.Outcomes + u.Outcomes, t.Score + u.Score, t.Costed + u.Costed, t.Cost + u.Cost,
		t.Counted + u.Counted, t.Tokens + u.Tokens, t.Misdelegations + u.Misdelegations,
	}
}

// Period is each agent's work in one step of time.
type Period struct {
	// Start is in Unix nanoseconds, and a multiple of the step.
	Start  int64            `json:"start"`
	Agents map[string]Tally `json:"agents"`
}

// timeline holds the periods that have an outcome, in order.
type timeline []Period

func (t *Trends) count(at int64, agent string, tally Tally) {
	for i, r := range resolutions {
		t.timelines[i].add(at-at%int64(r.step), r.reach, agent, tally)
	}
}

func (line *timeline) add(start int64, reach time.Duration, agent string, tally Tally) {
	periods := *line
	at := len(periods) - 1
	if at < 0 || periods[at].Start != start {
		var found bool
		if at, found = periods.search(start); !found {
			periods = slices.Insert(periods, at, Period{start, map[string]Tally{}})
		}
		*line = periods.last(reach)
	}
	periods[at].Agents[agent] = periods[at].Agents[agent].Plus(tally)
}

func (line timeline) search(start int64) (at int, found bool) {
	return slices.BinarySearchFunc(line, start, func(p Period, start int64) int { return cmp.Compare(p.Start, start) })
}

// last returns the periods that start less than span before the latest one.
func (line timeline) last(span time.Duration) timeline {
	if len(line) == 0 {
		return nil
	}
	from, _ := line.search(line[len(line)-1].Start - int64(span) + 1)
	return line[from:]
}

// Periods returns the span of time that ends with the latest outcome, at the
// finest step that holds all of it. A span of zero is all that is kept.
func (t *Trends) Periods(span time.Duration) (step time.Duration, periods []Period) {
	coarsest := len(resolutions) - 1
	span = cmp.Or(span, resolutions[coarsest].reach)
	i, all := 0, t.timelines[coarsest].size()
	for i < coarsest && resolutions[i].reach < span && t.timelines[i].size() < all {
		i++
	}
	for _, period := range t.timelines[i].last(span) {
		periods = append(periods, Period{period.Start, maps.Clone(period.Agents)})
	}
	return resolutions[i].step, periods
}

// size grows with all that a timeline holds, which includes wrong turns: they have no score.
func (line timeline) size() (n int) {
	for _, period := range line {
		for _, tally := range period.Agents {
			n += tally.Outcomes + tally.Misdelegations
		}
	}
	return n
}
