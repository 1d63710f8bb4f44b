package fold

import "cadmas/internal/state/event"

// Escalations sums the scored attempts at tasks that were allowed more than one.
type Escalations struct {
	// First sums the first attempts, and Later the others. A judge's cost is in both.
	First Tally `json:"first"`
	Later Tally `json:"later"`
}

func (e *Escalations) add(o *event.Outcome) {
	tally := tallyOf(o)
	tally.Cost += o.JudgeCost
	if len(o.Failed) > 0 {
		e.Later = e.Later.Plus(tally)
	} else if o.Attempts > 1 {
		e.First = e.First.Plus(tally)
	}
}

// Escalations returns the sums since the last reset of the namespace.
func (t *Trends) Escalations() Escalations { return t.escalations }
