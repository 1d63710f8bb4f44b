package core

import (
	"math"
	"slices"
)

// A price is an expected cost in units of success, which a policy takes off a score.

const (
	// Where a success has no stated value, an agent must add pricePerDoubling to the
	// chance of one for each doubling of the cost. No agent counts as more than
	// mostCostRatio times as dear as the next cheaper one, even if that one is free.
	// Doublings further than that below the dearest agent save little, and count half.
	pricePerDoubling = 0.014
	mostCostRatio    = 64
)

// priceList prices the candidates of one handoff, all in the same unit.
type priceList struct {
	inTokens     bool
	successValue float64
	// amounts holds those that are known, in ascending order, and prices theirs.
	amounts, prices []float64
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
	l := priceList{inTokens: true, amounts: tokens}
	if len(costs) >= min(2, len(tokens)) || len(costs) > 0 && successValue > 0 {
		l = priceList{successValue: successValue, amounts: costs}
	}
	slices.Sort(l.amounts)
	for _, amount := range l.amounts {
		l.prices = append(l.prices, l.of(amount))
	}
	return l
}

func (l priceList) of(amount float64) float64 {
	if l.successValue > 0 {
		return amount / l.successValue
	}
	at, _ := slices.BinarySearch(l.amounts, amount)
	if at == 0 {
		return 0
	}
	cheaper, small := l.amounts[at-1], l.amounts[len(l.amounts)-1]/mostCostRatio
	doublings := math.Log2(min(amount/cheaper, mostCostRatio)) + math.Log2(max(amount, small)/max(cheaper, small))
	return l.prices[at-1] + pricePerDoubling*doublings/2
}

// price completes a rating from its usage. It takes an unknown cost to be the dearest that is known.
func (l priceList) price(r *Rating) {
	r.Cost, r.Tokens = r.usage.cost.amount, r.usage.tokens.amount
	e := r.usage.cost
	if l.inTokens {
		e = r.usage.tokens
	}
	if e.amount == nil && len(l.amounts) > 0 {
		e.amount = &l.amounts[len(l.amounts)-1]
	}
	if e.amount != nil {
		r.Price, r.leastPrice = l.of(*e.amount), l.of(*e.amount*e.trust)
	}
}
