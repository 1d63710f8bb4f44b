package core

// An agent on probation is given the benefit of the doubt that a new agent gets: it
// may be chosen on its prior and the probation's outcomes alone. Without probation, the
// repair of an agent that has been written off would go unnoticed.

// maxIdleRounds is how many rounds an agent must sit out before it is tried again.
const maxIdleRounds = 250

// longIdle also waits for the history of the work to grow by half, so that
// probation becomes rare in a team that does not change.
func (a *ability) longIdle() bool {
	idle := a.task.Outcomes - a.Seen
	return idle > maxIdleRounds*a.task.agents && idle > a.Seen/2
}

// noteActivity notes an outcome that the task effect has already counted.
func (a *ability) noteActivity(score float64) {
	if a.Tally.Count > 1 && a.longIdle() {
		a.Probation = scored(score)
	} else if a.Probation.total() > 0 {
		a.Probation = a.Probation.plus(scored(score))
	}
	if a.Probation.total() >= maxBorrowed {
		a.Probation = counts{}
	}
	a.Seen = a.task.Outcomes
}

// probation returns the outcomes of a candidate's probation, if it is on probation.
func (e *Evidence) probation(c Candidate, skill string, z Context) (counts, bool) {
	a := e.agents[c.Agent]
	if a == nil {
		return counts{}, false
	}
	switch status := a.status(c.Revision); {
	case status == unseen:
		return counts{}, true
	case status == superseded && a.Superseded.total() < maxBorrowed:
		return a.Superseded, true
	case status == superseded:
		// An earlier revision is back, and earns each cell by what it does there.
		if cell := e.cells[Cell{c.Agent, skill, z}]; cell != nil {
			return cell.Superseded, true
		}
		return counts{}, true
	case a.Revised && a.Newest.total() < maxBorrowed:
		return a.Newest, true
	}
	narrowest := &a.ability
	if s := e.skills[Cell{Agent: c.Agent, Skill: skill}]; s != nil {
		narrowest = &s.ability
	}
	for a := narrowest; a != nil; a = a.above {
		if a.longIdle() {
			return counts{}, true
		}
		if a.Probation.total() > 0 {
			return a.Probation, true
		}
	}
	return counts{}, false
}
