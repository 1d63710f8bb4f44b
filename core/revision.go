package core

import "slices"

const (
	// knownRevisions is how many of an agent's revisions are remembered.
	knownRevisions = 16
	// rollback is how many outcomes in a row make an earlier revision the newest again.
	rollback = 100
)

// revisionStatus is how a revision relates to the evidence about its agent.
type revisionStatus int

const (
	newest revisionStatus = iota
	superseded
	unseen
)

// revisions follows which of an agent's revisions the evidence is about.
type revisions struct {
	// Known ends with the newest.
	Known []string `json:"revisions,omitempty"`
	// Revised says that there are outcomes from before the newest.
	Revised bool `json:"revised,omitzero"`
	// Newest and Superseded sum the outcomes of each kind since the newest came,
	// and Streak counts the superseded ones since the last of the newest.
	Newest     counts `json:"newest,omitzero"`
	Superseded counts `json:"superseded,omitzero"`
	Streak     int    `json:"streak,omitzero"`
}

// status takes a revision that is not named to be the newest.
func (r *revisions) status(revision string) revisionStatus {
	switch at := slices.Index(r.Known, revision); {
	case revision == "" || at >= 0 && at == len(r.Known)-1:
		return newest
	case at >= 0:
		return superseded
	}
	return unseen
}

// tooLate reports whether an outcome is of neither the current revision nor the
// one that the evidence is about, which differ until the current one has outcomes.
func (r *revisions) tooLate(o Outcome) bool {
	return o.outdated() && len(r.Known) > 0 && o.Revision != r.Known[len(r.Known)-1]
}

// admit notes the revision of an outcome, and reports whether it is the newest.
// The outcomes of others are set aside, so neither a late report nor a rolling
// deploy disturbs what is being learned about the newest.
func (a *agentEvidence) admit(revision string) bool {
	switch a.status(revision) {
	case unseen:
		a.promote(revision, 0)
	case superseded:
		if a.Streak++; a.Streak == 1 {
			a.weakenSpending()
		}
		if a.Streak < rollback {
			return false
		}
		a.promote(revision, 1)
	case newest:
	}
	a.Streak = 0
	return true
}

// promote makes a revision the newest. The outcomes that were set aside count
// for it with the given weight.
func (a *agentEvidence) promote(revision string, setAside float64) {
	a.Known = append(slices.DeleteFunc(a.Known, func(known string) bool { return known == revision }), revision)
	a.Known = a.Known[max(len(a.Known)-knownRevisions, 0):]
	if a.Tally.Count == 0 {
		return
	}
	a.restart(0)
	a.Revised = true
	a.Newest, a.Superseded = a.Superseded.times(setAside), counts{}
	a.cells(func(c *cellEvidence) { c.Recent, c.Superseded = c.Superseded.times(setAside), counts{} })
	a.weakenSpending()
}

func (a *agentEvidence) weakenSpending() {
	a.weaken()
	a.cells(func(c *cellEvidence) { c.skill.weaken() })
}
