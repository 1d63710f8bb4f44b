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

// Usage returns what an agent's work on the job took.
func (j Job) Usage(agent string) core.Usage {
	_, late := j.InterimUsage(agent)
	return j.UsageAtVerdict(agent).Plus(late)
}

// UsageAtVerdict leaves out what was reported after the job's score. Steps say it
// best, then a verdict, and then the interim reports. A verdict on several jobs has only their mean.
func (j Job) UsageAtVerdict(agent string) core.Usage {
	var stated core.Usage
	v := j.Verdict()
	if v != nil && v.Agent == agent {
		stated = v.Usage()
	}
	early, _ := j.InterimUsage(agent)
	switch steps, told := j.StepUsage(agent); {
	case told:
		return steps.Or(stated)
	case v != nil && len(v.Decisions) > 1:
		return early.Or(stated)
	}
	return stated.Or(early)
}

// StepUsage sums an agent's steps, and says whether steps told of its job.
func (j Job) StepUsage(agent string) (_ core.Usage, told bool) {
	if !j.reported() || agent != j.Chosen() {
		return core.Usage{}, false
	}
	return core.Usage{Cost: j.Reading.Cost, Tokens: j.Reading.Tokens, LatencyMS: j.Reading.LatencyMS}, true
}

// InterimUsage sums an agent's interim reports from before the job's score, and from after it.
func (j Job) InterimUsage(agent string) (early, late core.Usage) {
	for _, o := range j.counted() {
		switch {
		case o.HasFinding() || o.Agent != agent:
		case o.Late != nil:
			late = late.Plus(o.Usage())
		default:
			early = early.Plus(o.Usage())
		}
	}
	return early, late
}

func (j Job) reported() bool { return j.Reading != nil && j.Reading.Reported }
