package core

import (
	"maps"
	"slices"
)

// Forget makes an agent a newcomer again. It also withdraws what the agent's
// outcomes said about the task effect and about how far agents differ.
func (e *Evidence) Forget(agent string) {
	e.retries.remove(func(k retryKey) bool { return k.involves(agent) })
	a := e.agents[agent]
	if a == nil {
		return
	}
	a.withdraw()
	delete(e.agents, agent)
	maps.DeleteFunc(e.skills, func(c Cell, _ *skillEvidence) bool { return c.Agent == agent })
	maps.DeleteFunc(e.cells, func(c Cell, _ *cellEvidence) bool { return c.Agent == agent })
	maps.DeleteFunc(e.families, func(c Cell, _ tally) bool { return c.Agent == agent })
	e.order = slices.DeleteFunc(e.order, func(c *cellEvidence) bool { return c.skill.agent == a })
	maps.DeleteFunc(e.contextEffects, func(_ Cell, work *taskEffect) bool { return work.agents == 0 })
	maps.DeleteFunc(e.skillEffects, func(_ string, work *taskEffect) bool { return work.agents == 0 })
	// What the others shared was weighed against this agent's outcomes.
	for _, c := range e.order {
		c.share()
	}
}

// withdraw takes back every message that an ability, or one below it, has sent
// out of its agent's tree.
func (a *ability) withdraw() {
	for _, child := range a.below {
		child.withdraw()
	}
	if c := a.cell; c != nil {
		c.task.receive(c.ToTask.plus(c.BeforeRestart), message{})
	}
	a.spread.receive(a.ToSpread, message{})
	if a.task.agents--; a.task.agents == 0 {
		a.task.spread.receive(a.task.ToSpread, message{})
	}
}
