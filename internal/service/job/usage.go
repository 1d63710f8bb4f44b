package job

import (
	"cmp"

	"cadmas/core"
)

// Sum adds two amounts, of which nil is unknown.
func Sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// Usage returns what an agent's work on the job took: the figures of its verdict,
// or else those of its interim reports.
func (j Job) Usage(agent string) core.Usage {
	u := j.InterimUsage(agent)
	if v := j.Verdict(); v != nil && v.Agent == agent && !j.reported() {
		return v.Usage().Or(u)
	}
	return u
}

// InterimUsage sums an agent's steps or, if the job has none, its interim reports.
func (j Job) InterimUsage(agent string) (u core.Usage) {
	if j.reported() && agent == j.Chosen() {
		return core.Usage{Cost: j.Reading.Cost, Tokens: j.Reading.Tokens, LatencyMS: j.Reading.LatencyMS}
	}
	for _, o := range j.counted() {
		if !o.HasFinding() && o.Agent == agent {
			u = u.Plus(o.Usage())
		}
	}
	return u
}

func (j Job) reported() bool { return j.Reading != nil && j.Reading.Reported }
