package fold

import (
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Verdicts are taken to be only complaints once there are fewestComplaints, and
// complaintsPerPraise of them for each that is not one. From then on it takes twice
// as many others, and two more, to end that: stopping and starting would look like changes.
const (
	fewestComplaints    = 10
	complaintsPerPraise = 19
)

// complaints counts the verdicts that were reported. A judge's is never a
// complaint, since a judge reports its passes too.
type complaints struct {
	Count  int `json:"count"`
	Others int `json:"others"`
	// Settled says that silence has been counted as success.
	Settled bool `json:"settled,omitempty"`
}

func (c complaints) prevail() bool {
	if c.Settled {
		return 2*c.Count >= complaintsPerPraise*(c.Others-2)
	}
	return c.Count >= complaintsPerPraise*c.Others
}

func (t *Trends) countComplaint(o *event.Outcome) {
	if o.Status != "" {
		return
	}
	for _, skill := range []string{o.Skill, contract.AnySkill} {
		c := t.complaints[skill]
		switch {
		case o.Source == contract.FromSilence:
			c.Settled = true
		case *o.Score < contract.PassMark && o.Source != contract.FromJudge:
			c.Count++
		default:
			c.Others++
		}
		t.complaints[skill] = c
	}
}

// OnlyComplaints reports whether users tell only of what went wrong in a skill.
func (t *Trends) OnlyComplaints(skill string) bool {
	own, all := t.complaints[skill], t.complaints[contract.AnySkill]
	return own.prevail() && (own.Count >= fewestComplaints || all.prevail() && all.Count >= fewestComplaints)
}
