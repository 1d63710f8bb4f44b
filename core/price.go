package core

import (
	"cmp"
	"math"
	"slices"
)

// A price is an expected cost in units of success, which a policy takes off a score.

const (
	// Where a success has no stated value, an agent must add pricePerDoubling to the
	// chance of one for each doubling of the cost. A cost that is more than
	// mostCostRatio times below the dearest counts as that much: to go lower saves
	// next to nothing, and on recorded outcomes it lost points of success.
	pricePerDoubling = 0.014
	mostCostRatio    = 64
)

// priceList prices the candidates of one handoff, all in the same unit.
type priceList struct {
	inTokens     bool
	successValue float64
	// dearest and cheapest are the extremes of the known amounts, and floor is the lowest that counts.
	dearest, cheapest, floor float64
}

// newPriceList goes by money, unless that is known of too few candidates to compare any.
func newPriceList(successValue float64, ratings []Rating) priceList {
	var costs, tokens []float64
	for _, r := range ratings {
		if known := r.usage.cost.amount; known != nil {
			costs = append(costs, *known)
		}
		if known := r.usage.tokens.amount; known != nil {
			tokens = append(tokens, *known)
		}
	}
	l, amounts := priceList{inTokens: true}, tokens
	if len(costs) >= min(2, len(tokens)) || len(costs) > 0 && successValue > 0 {
		l, amounts = priceList{successValue: successValue}, costs
	}
	if len(amounts) > 0 {
		l.dearest, l.cheapest = slices.Max(amounts), slices.Min(amounts)
		l.floor = max(l.cheapest, l.dearest/mostCostRatio)
	}
	return l
}

func (l priceList) of(amount float64) float64 {
	switch {
	case l.successValue > 0:
		return amount / l.successValue
	case amount <= l.floor:
		return 0
	}
	return pricePerDoubling * math.Log2(min(amount/l.floor, mostCostRatio))
}

// price completes a rating from its usage. It takes an unknown cost to be the dearest that is known.
func (l priceList) price(r *Rating) {
	r.Cost, r.Tokens = r.usage.cost.amount, r.usage.tokens.amount
	e := r.usage.cost
	if l.inTokens {
		e = r.usage.tokens
	}
	amount := *cmp.Or(e.amount, &l.dearest)
	least := amount * e.trust
	if e.trust == 0 && e.amount != nil {
		least = l.cheapest // its cost is being checked again
	}
	r.Price, r.leastPrice = l.of(amount), l.of(least)
}
