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
	// routeDecisions bounds the decisions that one answer reads.
	routeDecisions = 5000
	maxRoutes      = 200
	maxExamples    = 3
)

// Routes sums up the latest handoffs between agents, and the detours among them.
func (r *Reader) Routes(_ context.Context, q contract.RouteQuery) (answer contract.Routes, err error) {
	if err := q.Validate(); err != nil {
		return answer, err
	}
	routes, detours := map[[2]string]*contract.Route{}, map[[3]string]*contract.Detour{}
	cursor, err := r.history.Search(contract.DecisionQuery{Namespace: namespaceOf(q.Namespace), Since: q.Since}, func(e *history.Entry) (bool, error) {
		if e.Time.Before(q.Since.Value()) {
			return false, nil
		}
		if answer.Decisions++; e.From == "" {
			return answer.Decisions == routeDecisions, nil
		}
		j, err := r.jobs.Load(e)
		pair, detour := [2]string{e.From, j.Receiver()}, j.WrongTurn()
		if detour != nil && detour.Verdict != contract.VerdictMisdelegation {
			detour = nil
		}
		if !j.IsFollowUp() && pair[1] != "" && pair[0] != pair[1] {
			routes[pair] = cmp.Or(routes[pair], &contract.Route{From: pair[0], Agent: pair[1]})
			routes[pair].Handoffs++
			if detour != nil {
				routes[pair].Detours++
				addDetour(detours, e, pair[1], detour)
			}
		}
		return answer.Decisions == routeDecisions, err
	})
	answer.Partial = cursor != ""
	answer.Routes = commonest(routes, func(r contract.Route) (int, string) { return r.Handoffs, r.From + "\x00" + r.Agent })
	answer.Detours = commonest(detours, func(d contract.Detour) (int, string) {
		return d.Count, d.From + "\x00" + d.Agent + "\x00" + d.BetterAgent
	})
	return answer, err
}

func addDetour(detours map[[3]string]*contract.Detour, e *history.Entry, agent string, o *contract.Finding) {
	key := [3]string{e.From, agent, o.BetterAgent}
	d := cmp.Or(detours[key], &contract.Detour{From: e.From, Agent: agent, BetterAgent: o.BetterAgent})
	d.Count, d.WastedCost, d.WastedMS = d.Count+1, job.Sum(d.WastedCost, o.WastedCost), job.Sum(d.WastedMS, o.WastedMS)
	if len(d.Examples) < maxExamples && !slices.ContainsFunc(d.Examples, func(x contract.Example) bool { return x.Text != "" && x.Text == e.Text }) {
		d.Examples = append(d.Examples, contract.Example{ID: e.ID, Session: e.Session, Text: e.Text})
	}
	detours[key] = d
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
	return list[:min(len(list), maxRoutes)]
}
