package core

import "cmp"

// Usage is what some work took. A figure that was not reported is nil, never zero.
type Usage struct {
	// Cost is money.
	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
}

// combine applies f to each figure of u and the same figure of v.
func (u Usage) combine(v Usage, f func(a, b *float64) *float64) Usage {
	return Usage{f(u.Cost, v.Cost), f(u.Tokens, v.Tokens), f(u.LatencyMS, v.LatencyMS)}
}

// Or takes from v the figures that u lacks.
func (u Usage) Or(v Usage) Usage {
	return u.combine(v, func(a, b *float64) *float64 { return cmp.Or(a, b) })
}

// Plus adds the figures that are known.
func (u Usage) Plus(v Usage) Usage {
	return u.combine(v, func(a, b *float64) *float64 {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return new(*a + *b)
	})
}

// Beyond returns the part of u that v does not cover.
func (u Usage) Beyond(v Usage) Usage {
	return u.combine(v, func(a, b *float64) *float64 {
		if a == nil || b == nil {
			return a
		}
		return new(max(*a-*b, 0))
	})
}

// Unless drops the figures that v has.
func (u Usage) Unless(v Usage) Usage {
	return u.combine(v, func(a, b *float64) *float64 {
		if b != nil {
			return nil
		}
		return a
	})
}

// SumUsage returns the sum and the mean of each figure, over those that have it.
func SumUsage(all []Usage) (sum, mean Usage) {
	var count Usage
	for _, u := range all {
		sum, count = sum.Plus(u), count.Plus(u.each(func(float64) float64 { return 1 }))
	}
	return sum, sum.combine(count, func(a, n *float64) *float64 {
		if a == nil {
			return nil
		}
		return new(*a / *n)
	})
}

// Times scales the figures.
func (u Usage) Times(factor float64) Usage {
	return u.each(func(x float64) float64 { return x * factor })
}

func (u Usage) each(f func(float64) float64) Usage {
	return u.combine(u, func(a, _ *float64) *float64 {
		if a == nil {
			return nil
		}
		return new(f(*a))
	})
}
