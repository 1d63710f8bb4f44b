package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// agreementVerdicts bounds the verdicts of judges and people that one answer reads.
const agreementVerdicts = 5000

// JudgeAgreement compares each judge's latest verdicts with people's on the same jobs.
func (r *Reader) JudgeAgreement(_ context.Context, q contract.JudgeQuery) (contract.Judges, error) {
	if err := q.Validate(); err != nil {
		return contract.Judges{}, err
	}
	var judged []*event.Outcome
	humanPassed, verdicts := map[string]bool{}, 0 // by decision
	next, err := r.ledger.Search(ledger.Search{Namespace: namespaceOf(q.Namespace), Field: "source"}, func(e ledger.Entry) bool {
		switch o := e.Outcome; {
		case e.Retracted || o.Score == nil:
		case o.Source == contract.FromJudge:
			judged, verdicts = append(judged, o), verdicts+1
		case o.Source == contract.FromHuman:
			for _, id := range o.Decisions {
				humanPassed[id] = *o.Score >= contract.PassMark
			}
			verdicts++
		}
		return verdicts == agreementVerdicts
	})
	return contract.Judges{Judges: agreements(judged, humanPassed), Partial: next != ""}, err
}

func agreements(judged []*event.Outcome, humanPassed map[string]bool) []contract.Agreement {
	byJudge := map[string]contract.Agreement{}
	for _, o := range judged {
		at := slices.IndexFunc(o.Decisions, func(id string) bool { _, rated := humanPassed[id]; return rated })
		if at < 0 {
			continue
		}
		// A caller that runs a judge itself gives only the source.
		name := cmp.Or(o.Judge, string(contract.FromJudge))
		a := byJudge[name]
		a.Judge, a.Compared = name, a.Compared+1
		switch passed := *o.Score >= contract.PassMark; {
		case passed == humanPassed[o.Decisions[at]]:
			a.Agreed++
		case passed:
			a.TooLenient++
		default:
			a.TooStrict++
		}
		byJudge[name] = a
	}
	list := []contract.Agreement{}
	for _, name := range slices.Sorted(maps.Keys(byJudge)) {
		list = append(list, byJudge[name])
	}
	return list
}
