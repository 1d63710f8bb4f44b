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

// agreementJobs bounds the jobs that people rated which one answer reads.
const agreementJobs = 2000

// JudgeAgreement compares people's latest verdicts with each judge's on the same jobs.
func (r *Reader) JudgeAgreement(_ context.Context, q contract.JudgeQuery) (contract.Judges, error) {
	if err := q.Validate(); err != nil {
		return contract.Judges{}, err
	}
	namespace, passed := contract.NamespaceOf(q.Namespace), map[string]bool{} // by decision
	next, err := r.ledger.Search(ledger.Search{Namespace: namespace, Contains: `"source":"human"`}, func(e ledger.Entry) bool {
		if o := e.Outcome; !e.Retracted && o.Score != nil && o.Source == contract.FromHuman {
			for _, id := range o.Decisions {
				passed[id] = *o.Score >= contract.PassMark
			}
		}
		return len(passed) >= agreementJobs
	})
	byJudge := map[string]contract.Agreement{}
	for id, byPerson := range passed {
		reports, readErr := r.ledger.ByDecision(namespace, id)
		err = cmp.Or(err, readErr)
		for _, e := range reports {
			if o := e.Outcome; !e.Retracted && o.Score != nil && o.Source == contract.FromJudge {
				name := cmp.Or(o.Judge, string(o.Source)) // a caller that runs a judge itself gives only the source
				byJudge[name] = compare(byJudge[name], o, byPerson)
			}
		}
	}
	answer := contract.Judges{Judges: []contract.Agreement{}, Partial: next != ""}
	for _, name := range slices.Sorted(maps.Keys(byJudge)) {
		a := byJudge[name]
		a.Judge = name
		answer.Judges = append(answer.Judges, a)
	}
	return answer, err
}

func compare(a contract.Agreement, judged *event.Outcome, byPerson bool) contract.Agreement {
	a.Compared++
	switch byJudge := *judged.Score >= contract.PassMark; {
	case byJudge == byPerson:
		a.Agreed++
	case byJudge:
		a.TooLenient++
	default:
		a.TooStrict++
	}
	return a
}
