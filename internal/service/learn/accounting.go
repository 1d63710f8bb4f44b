package learn

import (
	"cadmas/core"
	"cadmas/internal/service/rollout"
	"cadmas/internal/state/event"
)

// accountingOf returns what the lift and the budget need of a credit's jobs, or nil.
func (l *Learner) accountingOf(c *credit) *event.Accounting {
	j := c.job
	a := event.Accounting{Assignment: rollout.AssignmentOf(c.jobs[0].Entry), SuccessValue: j.StatedValue}
	if j.Group == core.Routed {
		a.Paced = j.Paced
	}
	if a.Assignment == nil && a.Paced == nil {
		return nil
	}
	a.Spent = c.spent()
	if a.Assignment == nil || j.After == "" {
		return &a
	}
	if e, err := l.Jobs.Decision(j.Namespace, j.After); err == nil {
		earlier, _ := l.Jobs.Load(e) // without its score, both attempts count
		if v := earlier.Verdict(); v != nil {
			a.Replaces = v.Score
		}
	}
	return &a
}

// spent returns what a credit adds to the earlier reports on its jobs.
func (c *credit) spent() *event.Spent {
	total, _ := core.SumUsage(c.usage)
	spent := &event.Spent{Usage: total}
	for i, j := range c.jobs {
		gives := c.usage[i]
		counted, _ := j.InterimUsage(c.Agent)
		if c.isVerdict() {
			steps, _ := j.StepUsage(c.Agent) // they were counted as they came
			counted = steps.Or(counted)
			spent.Usage = spent.Beyond(counted)
		} else if c.Late != nil {
			counted = j.Usage(c.Agent)
		}
		if len(j.Failed) == 0 && gives.Cost != nil && counted.Cost == nil {
			spent.Tasks++
		}
		if len(j.Failed) == 0 && j.Previous == "" && gives != (core.Usage{}) && counted == (core.Usage{}) {
			spent.Requests++
		}
	}
	if spent.Cost != nil {
		spent.Cost = new(*spent.Cost + c.JudgeCost)
	}
	return spent
}
