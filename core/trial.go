package core

// An agent on trial is given the benefit of the doubt that a new agent gets: it
// may be chosen on its prior and the trial's outcomes alone. Without trials, the
// repair of an agent that has been written off would go unnoticed.

// neglect is how many rounds an agent must sit out before it is tried again.
const neglect = 250

// neglected also waits for the history of the work to grow by half, so that
// retrials become rare in a team that does not change.
func (a *ability) neglected() bool {
	idle := a.ease.Outcomes - a.Seen
	return idle > neglect*a.ease.agents && idle > a.Seen/2
}

// attend notes an outcome that the ease has already counted.
func (a *ability) attend(score float64) {
	if a.Tally.Count > 1 && a.neglected() {
		a.Retried = scored(score)
	} else if a.Retried.total() > 0 {
		a.Retried = a.Retried.plus(scored(score))
	}
	if a.Retried.total() >= hearsay {
		a.Retried = counts{}
	}
	a.Seen = a.ease.Outcomes
}

// trial returns the outcomes of a candidate's trial, if it is on one.
func (e *Evidence) trial(c Candidate, skill string, z Context) (counts, bool) {
	a := e.agents[c.Agent]
	if a == nil {
		return counts{}, false
	}
	switch standing := a.standing(c.Revision); {
	case standing == unseen:
		return counts{}, true
	case standing == superseded && a.Superseded.total() < hearsay:
		return a.Superseded, true
	case standing == superseded:
		// An earlier revision is back, and earns each cell by what it does there.
		if cell := e.cells[Cell{c.Agent, skill, z}]; cell != nil {
			return cell.Superseded, true
		}
		return counts{}, true
	case a.Revised && a.Newest.total() < hearsay:
		return a.Newest, true
	}
	narrowest := &a.ability
	if s := e.skills[Cell{Agent: c.Agent, Skill: skill}]; s != nil {
		narrowest = &s.ability
	}
	for a := narrowest; a != nil; a = a.above {
		if a.neglected() {
			return counts{}, true
		}
		if a.Retried.total() > 0 {
			return a.Retried, true
		}
	}
	return counts{}, false
}
