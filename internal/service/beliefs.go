package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

// Beliefs returns a page of the beliefs for the cells that have an outcome.
func (s *Service) Beliefs(_ context.Context, q contract.BeliefQuery) (contract.BeliefPage, error) {
	page := contract.BeliefPage{Beliefs: []contract.Belief{}}
	past, err := readCellCursor(q.Cursor)
	if err := cmp.Or(q.Validate(), err); err != nil {
		return page, err
	}
	namespace, skill, limit := namespaceOf(q.Namespace), contract.CleanSkill(q.Skill), cmp.Or(q.Limit, contract.MaxPage)
	labels, _ := q.Labels()

	// Only the first cells are kept, so that a page of a million is cheap.
	var cells []core.Cell
	s.ledger.View(namespace, func(state *fold.State) {
		for c := range state.Evidence(q.Observer).Cells() {
			wanted := (q.Agent == "" || c.Agent == q.Agent) && (skill == "" || c.Skill == skill) && c.Context.Includes(labels)
			if !wanted || compareCells(c, past) <= 0 || len(cells) > limit && compareCells(c, cells[limit]) > 0 {
				continue
			}
			at, _ := slices.BinarySearchFunc(cells, c, compareCells)
			cells = slices.Insert(cells, at, c)
			cells = cells[:min(len(cells), limit+1)]
		}
		for _, c := range cells[:min(len(cells), limit)] {
			page.Beliefs = append(page.Beliefs, contract.Belief{
				Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels(),
				Estimate: contract.EstimateOf(s.belief(state, q.Observer, c)),
			})
		}
	})
	if len(cells) > limit {
		last, err := json.Marshal(cells[limit-1])
		page.Next = base64.RawURLEncoding.EncodeToString(last)
		return page, err
	}
	return page, nil
}

func (s *Service) belief(state *fold.State, observer string, c core.Cell) core.Belief {
	return s.policy.Belief(state.Evidence(observer), c.Skill, c.Context, s.candidate(state, c.Agent, c.Skill, c.Context))
}

func compareCells(a, b core.Cell) int {
	return cmp.Or(strings.Compare(a.Skill, b.Skill), a.Context.Compare(b.Context), strings.Compare(a.Agent, b.Agent))
}

func readCellCursor(cursor string) (past core.Cell, err error) {
	if cursor == "" {
		return past, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(data, &past) != nil {
		return past, contract.InvalidField.Errorf("cursor is not one that this route gave; use the next_cursor of the page before")
	}
	return past, nil
}
