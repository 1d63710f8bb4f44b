// Package cases turns reviews and sure wrong turns into a regression set for a triage.
package cases

import (
	"slices"
	"strings"

	"cadmas/internal/contract"
)

// fewestRight is how many right cases go with even a few wrong ones.
const fewestRight = 20

// Case is a request and whose job it is. Its JSON is a line of a triage log.
type Case struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Resolver is nil if the request is nobody's job.
	Resolver *string `json:"resolver"`
	From     string  `json:"from"`
	Proposed string  `json:"proposed,omitempty"`
}

// Select returns the reviewed and the sure cases among decisions that are given
// the newest first, with as many right ones. A request that recurs is in it once,
// and the oldest is first.
func Select(decisions []contract.Record) (cases []Case) {
	type request struct{ session, from, text string }
	choices := map[request]int{}
	for _, d := range decisions {
		choices[request{d.Session, d.From, d.Text}]++
	}
	taken := map[request]bool{}
	take := func(d contract.Record, resolver *string) {
		if key := (request{from: d.From, text: d.Text}); !taken[key] && d.Text != "" && d.From != "" {
			taken[key], cases = true, append(cases, Case{d.ID, d.Text, resolver, d.From, d.Proposed})
		}
	}
	for _, d := range decisions {
		if d.Review != nil {
			take(d, d.Review.Agent)
		}
	}
	for _, d := range decisions {
		if o := wrongTurn(d); o != nil && o.Verdict == contract.VerdictMisdelegation && o.BetterAgent != "" {
			take(d, &o.BetterAgent)
		}
	}
	most := len(cases) + max(len(cases), fewestRight)
	for _, d := range decisions {
		// The sidecar's own choice is no test of anything, and a message with several jobs has no one answer.
		alone := d.Session == "" || choices[request{d.Session, d.From, d.Text}] == 1
		if len(cases) < most && alone && len(d.Specialists) > 1 && d.Reason != contract.LearnedTriage && wrongTurn(d) == nil && wasServed(d) {
			take(d, d.Agent)
		}
	}
	slices.SortFunc(cases, func(a, b Case) int { return strings.Compare(a.ID, b.ID) })
	return cases
}

func wrongTurn(d contract.Record) *contract.Report {
	for _, o := range d.Outcomes {
		if o.Cause == contract.CauseWrongSpecialist && !o.Retracted {
			return &o
		}
	}
	return nil
}

func wasServed(d contract.Record) bool {
	if len(d.Outcomes) == 0 {
		return d.State == contract.JobFinished
	}
	return !slices.ContainsFunc(d.Outcomes, func(o contract.Report) bool { return o.Verdict != contract.VerdictSuccess })
}
