package core

import "cmp"

// Usage is what some work took. A figure that was not reported is nil, never zero.
type Usage struct {
	// Cost is money.
	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
}

// Combine applies f to each figure of u and the same figure of v.
func (u Usage) Combine(v Usage, f func(a, b *float64) *float64) Usage {
	return Usage{f(u.Cost, v.Cost), f(u.Tokens, v.Tokens), f(u.LatencyMS, v.LatencyMS)}
}

// Or takes from v the figures that u lacks.
func (u Usage) Or(v Usage) Usage {
	return u.Combine(v, func(a, b *float64) *float64 { return cmp.Or(a, b) })
}

// Plus adds the figures that are known.
func (u Usage) Plus(v Usage) Usage {
	return u.Combine(v, func(a, b *float64) *float64 {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return new(*a + *b)
	})
}

// Beyond returns the part of u that v does not cover.
func (u Usage) Beyond(v Usage) Usage {
	return u.Combine(v, func(a, b *float64) *float64 {
		if a == nil || b == nil {
			return a
		}
		return new(max(*a-*b, 0))
	})
}

// Times scales the figures.
func (u Usage) Times(factor float64) Usage {
	return u.Combine(u, func(a, _ *float64) *float64 {
		if a == nil {
			return nil
		}
		return new(*a * factor)
	})
}
