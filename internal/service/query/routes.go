package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/history"
)

const (
	// routeDecisions bounds the decisions that one answer reads, and so its lists.
	routeDecisions = 5000
	maxExamples    = 3
)

// handoffs returns the latest jobs that one agent gave another, the newest first.
// It also says how many decisions it read, and whether there are older ones.
func (r *Reader) handoffs(q contract.RouteQuery) (jobs []job.Job, read int, partial bool, err error) {
	var handed []*history.Entry
	namespace := contract.NamespaceOf(q.Namespace)
	cursor, err := r.history.Search(contract.DecisionQuery{Namespace: namespace, Since: q.Since}, func(e *history.Entry) (bool, error) {
		if e.Time.Before(q.Since.Value()) {
			return false, nil
		}
		if read++; e.From != "" {
			handed = append(handed, e)
		}
		return read == routeDecisions, nil
	})
	if err == nil {
		jobs, err = r.jobs.LoadAll(namespace, handed)
	}
	jobs = slices.DeleteFunc(jobs, func(j job.Job) bool { return j.Receiver() == "" || j.Receiver() == j.From || j.IsFollowUp() })
	return jobs, read, cursor != "", err
}

// sure returns a job's wrong turn, unless it has none or that is only possible.
func sure(j job.Job) *contract.Finding {
	if f := j.WrongTurn(); f != nil && f.Verdict == contract.VerdictMisdelegation {
		return f
	}
	return nil
}

func opensRequest(j job.Job) bool { return j.Reading != nil && j.Reading.Opens }

// Routes sums up the latest handoffs between agents, and the wrong turns among them.
func (r *Reader) Routes(_ context.Context, q contract.RouteQuery) (answer contract.Routes, err error) {
	if err := q.Validate(); err != nil {
		return answer, err
	}
	var jobs []job.Job
	jobs, answer.Decisions, answer.Partial, err = r.handoffs(q)
	routes, wrongTurns := map[[2]string]*contract.Route{}, map[[3]string]*contract.WrongTurn{}
	for _, j := range jobs {
		pair := [2]string{j.From, j.Receiver()}
		route := cmp.Or(routes[pair], &contract.Route{From: pair[0], Agent: pair[1]})
		routes[pair], route.Handoffs = route, route.Handoffs+1
		if f := sure(j); f != nil {
			route.WrongTurns++
			addWrongTurn(wrongTurns, j, f)
		} else if j.WrongTurn() != nil {
			route.Possible++
		}
		if opensRequest(j) {
			answer.Requests++
		}
		if isUnresolved(j) {
			answer.Unresolved++
		}
		addReview(&answer.Reviews, j)
	}
	answer.Versions = versions(jobs)
	answer.Routes = commonest(routes, func(r contract.Route) (int, string) { return r.Handoffs, r.From + "\x00" + r.Agent })
	answer.WrongTurns = commonest(wrongTurns, func(d contract.WrongTurn) (int, string) {
		return d.Count, d.From + "\x00" + d.Agent + "\x00" + d.BetterAgent
	})
	return answer, err
}

func addWrongTurn(wrongTurns map[[3]string]*contract.WrongTurn, j job.Job, f *contract.Finding) {
	key := [3]string{j.From, j.Receiver(), f.BetterAgent}
	d := cmp.Or(wrongTurns[key], &contract.WrongTurn{From: key[0], Agent: key[1], BetterAgent: key[2]})
	wrongTurns[key], d.Count = d, d.Count+1
	d.WastedCost, d.WastedTokens, d.WastedMS = job.Sum(d.WastedCost, f.WastedCost), job.Sum(d.WastedTokens, f.WastedTokens), job.Sum(d.WastedMS, f.WastedMS)
	if len(d.Examples) < maxExamples && !slices.ContainsFunc(d.Examples, func(x contract.Example) bool { return x.Text != "" && x.Text == j.Text }) {
		d.Examples = append(d.Examples, exampleOf(j))
	}
}

func exampleOf(j job.Job) contract.Example {
	return contract.Example{ID: j.ID, Session: j.Session, Text: j.Text}
}

// addReview counts a review of a finding that was sure.
func addReview(counts *contract.ReviewCounts, j job.Job) {
	if j.Reading == nil || j.Reading.Review == nil {
		return
	}
	if review := j.Reading.Review; review.Found != nil && review.Found.Verdict == contract.VerdictMisdelegation {
		if counts.Reviewed++; *cmp.Or(review.Agent, new("")) == review.Found.BetterAgent {
			counts.Agreed++
		}
	}
}

// versions counts each sender's first choices by the version of its instructions, the oldest version first.
func versions(jobs []job.Job) []contract.Version {
	all, places := []contract.Version{}, map[[2]string]int{}
	for _, j := range slices.Backward(jobs) {
		if j.Reading == nil || !j.Reading.FirstChoice || j.Reading.Version == "" || j.Reason == contract.LearnedTriage {
			continue
		}
		key := [2]string{j.From, j.Reading.Version}
		if _, known := places[key]; !known {
			places[key], all = len(all), append(all, contract.Version{From: key[0], Version: key[1], First: j.Time})
		}
		v := &all[places[key]]
		if v.Requests, v.Last = v.Requests+1, j.Time; sure(j) != nil {
			v.WrongTurns++
		}
	}
	return all
}

func commonest[K comparable, T any](all map[K]*T, rank func(T) (count int, name string)) []T {
	list := make([]T, 0, len(all))
	for _, item := range all {
		list = append(list, *item)
	}
	slices.SortFunc(list, func(a, b T) int {
		countA, nameA := rank(a)
		countB, nameB := rank(b)
		return cmp.Or(countB-countA, strings.Compare(nameA, nameB))
	})
	return list
}
