// Package fold turns a namespace's events into what is known: its registry, its
// evidence and its trends. It has no I/O, locks or clock, so the same events in
// the same order give the same state on every sidecar.
package fold

import (
	"time"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Rules are the settings that shape the fold. A change applies from the
// checkpoint on.
type Rules struct {
	// Local also keeps each observer's evidence apart.
	Local bool `json:"local"`
	// An outage lasts FirstOutage, and twice as long each time that it recurs,
	// up to LongestOutage.
	FirstOutage   time.Duration `json:"first_outage"`
	LongestOutage time.Duration `json:"longest_outage"`
}

// State is the fold of one namespace's events.
type State struct {
	rules Rules
	Summary
	registry
	evidence map[string]*core.Evidence // by observer; "" pools them all
	triage   triage.Model
	Trends   Trends
	Rollout  Rollout
	Teams    Teams
	Taught   Taught
}

// Summary is the small part of a state.
type Summary struct {
	// Head is the latest position that was folded.
	Head         event.Position `json:"head"`
	FirstOutcome int64          `json:"first_outcome"`
	// Brake holds what has been set for the namespace, and no defaults.
	Brake   event.Controls    `json:"brake"`
	Outages map[string]outage `json:"outages"`
	// Seen holds the agents that have an outcome, registered or not.
	Seen map[string]bool `json:"seen"`
	// Retired holds each agent's latest earlier revisions, the oldest first.
	Retired map[string][]retiredRevision `json:"retired,omitempty"`
}

type outage struct {
	Until  int64         `json:"until"`
	Length time.Duration `json:"length"`
}

// noEvidence is only ever read.
var noEvidence = core.NewEvidence()

// New returns the fold of no events.
func New(rules Rules) *State {
	return &State{
		rules:    rules,
		Summary:  Summary{Outages: map[string]outage{}, Seen: map[string]bool{}, Retired: map[string][]retiredRevision{}},
		registry: registry{agents: map[string]event.Agent{}, declarers: map[string]int{}, descriptions: map[string]triage.Features{}},
		evidence: map[string]*core.Evidence{},
		Trends:   newTrends(),
		Teams:    Teams{},
	}
}

// Evidence returns what an observer has seen: everything, unless beliefs are local.
func (s *State) Evidence(observer string) *core.Evidence {
	if !s.rules.Local {
		observer = ""
	}
	if e := s.evidence[observer]; e != nil {
		return e
	}
	return noEvidence
}

// OutageEnd returns when the agent's outage ends, or the zero time if it is in none.
func (s *State) OutageEnd(agent string, now time.Time) time.Time {
	if until := s.Outages[agent].Until; until > now.UnixNano() {
		return time.Unix(0, until).UTC()
	}
	return time.Time{}
}

// Knows reports whether an agent is registered or has an outcome.
func (s *State) Knows(agent string) bool {
	_, registered := s.agents[agent]
	return registered || s.Seen[agent]
}

// CanTrack reports whether outcomes may be kept for this agent.
func (s *State) CanTrack(agent string) bool {
	return s.Knows(agent) || len(s.Seen) < contract.MaxAgents
}

// Cells counts the cells of all observers and backbones.
func (s *State) Cells() (n int) {
	for _, e := range s.evidence {
		n += e.Len()
	}
	return n + s.Teams.cells()
}

// Effect is what folding one event did.
type Effect struct {
	// Cells counts the cells that it added, less those that it removed.
	Cells int
	// Changes are those that it revealed in the pooled evidence.
	Changes []core.Change
}

// Apply folds the next event.
func (s *State) Apply(e event.Event) Effect {
	head := s.Head
	s.Head = max(head, e.Position())
	s.Taught.apply(e)
	switch p := e.Payload().(type) {
	case *event.Outcome:
		return s.applyOutcome(e.At().UnixNano(), p, s.Head == head)
	case *event.Hindsight:
		s.Trends.count(p.Time, p.Agent, Tally{Misdelegations: misdelegations(p.Verdict) - misdelegations(p.Was)})
	case *event.Reset:
		return s.applyReset(*p)
	case *event.Agent:
		s.retire(e.Time, *p)
		s.reprice(*p)
		s.register(*p)
	case event.Removal:
		s.remove(string(p))
		delete(s.Retired, string(p))
	case *event.Controls:
		s.Control(e.Time, *p)
	case *event.Sessions:
		for _, a := range *p {
			s.Rollout.observe(e.Time, a, core.JobReport{})
		}
	case *event.Reading:
		s.applyReading(e.Time, p)
	case *event.Steps, *event.Review, *event.Feedback: // they teach through readings and outcomes
	case *event.Retraction, *event.Deletion, *event.Erasure: // the ledger keeps what they take back out of the fold
	}
	return Effect{}
}
