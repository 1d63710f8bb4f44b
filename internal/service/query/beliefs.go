package query

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

// Beliefs returns a page of the beliefs for the cells that have an outcome.
func (r *Reader) Beliefs(_ context.Context, q contract.BeliefQuery) (contract.BeliefPage, error) {
	page := contract.BeliefPage{Beliefs: []contract.Belief{}}
	past, err := readCellCursor(q.Cursor)
	if err := cmp.Or(q.Validate(), err); err != nil {
		return page, err
	}
	namespace, skill, limit := contract.NamespaceOf(q.Namespace), contract.CleanSkill(q.Skill), cmp.Or(q.Limit, contract.MaxPage)
	labels, _ := q.Labels()

	// Only the first cells are kept, so that a page of a million is cheap.
	var cells []core.Cell
	each(r.ledger, namespace, func(state *fold.State) iter.Seq[core.Cell] { return state.Evidence(q.Observer).Cells() }, func(c core.Cell) {
		wanted := (q.Agent == "" || c.Agent == q.Agent) && (skill == "" || c.Skill == skill) && c.Context.Includes(labels)
		if !wanted || compareCells(c, past) <= 0 || len(cells) > limit && compareCells(c, cells[limit]) > 0 {
			return
		}
		if at, listed := slices.BinarySearchFunc(cells, c, compareCells); !listed {
			cells = slices.Insert(cells, at, c)
			cells = cells[:min(len(cells), limit+1)]
		}
	})
	r.ledger.View(namespace, func(state *fold.State) {
		for _, c := range cells[:min(len(cells), limit)] {
			page.Beliefs = append(page.Beliefs, contract.Belief{
				Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels(),
				Estimate: contract.EstimateOf(r.belief(state, q.Observer, c)),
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
