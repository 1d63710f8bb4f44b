package query

import (
	"context"

	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/fold"
)

const (
	// groupedRequests bounds the requests that are grouped, and listedRequests those that a group lists.
	groupedRequests = 500
	listedRequests  = 20
)

// isUnresolved reports whether a job began a request that nobody served, or that a person says is nobody's.
func isUnresolved(j job.Job) bool {
	f := j.WrongTurn()
	return f != nil && f.BetterAgent == "" && (f.Why == conversation.Reviewed || j.Reading != nil && j.Reading.FirstChoice)
}

// Confusion groups the requests that went to one agent in another's place or, if
// the query names neither, those that nobody resolved.
func (r *Reader) Confusion(_ context.Context, q contract.ConfusionQuery) (contract.Confusion, error) {
	if err := q.Validate(); err != nil {
		return contract.Confusion{}, err
	}
	jobs, _, _, err := r.handoffs(contract.RouteQuery{Namespace: q.Namespace, Since: q.Since})
	answer := contract.Confusion{Groups: []contract.RequestGroup{}}
	var astray []job.Job
	var texts, others []string
	for _, j := range jobs {
		switch {
		case isConfused(q, j):
			if answer.Requests++; len(astray) < groupedRequests {
				astray, texts = append(astray, j), append(texts, j.Text)
			}
		case j.WrongTurn() == nil && j.Reading != nil && j.Reading.FirstChoice && j.Reading.Credited && j.Receiver() != q.BetterAgent:
			others = append(others, j.Text)
		}
	}
	r.ledger.View(contract.NamespaceOf(q.Namespace), func(state *fold.State) {
		agent, _ := state.Agent(q.Agent)
		better, _ := state.Agent(q.BetterAgent)
		answer.Description, answer.BetterDescription = agent.Description, better.Description
	})
	for _, g := range triage.Groups(texts, others, q.BetterAgent+" "+answer.BetterDescription) {
		group := contract.RequestGroup{Phrase: g.Phrase, Requests: len(g.Texts)}
		for _, at := range g.Texts[:min(len(g.Texts), listedRequests)] {
			group.Examples = append(group.Examples, exampleOf(astray[at]))
		}
		answer.Groups = append(answer.Groups, group)
	}
	return answer, err
}

func isConfused(q contract.ConfusionQuery, j job.Job) bool {
	if q.From != "" && j.From != q.From {
		return false
	}
	if q.Agent == "" {
		return isUnresolved(j)
	}
	f := sure(j)
	return f != nil && j.Receiver() == q.Agent && f.BetterAgent == q.BetterAgent
}
