package triage

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// source is what a model knows of one triage agent.
type source struct {
	// Alone predicts the resolver without a proposal, and Advised with one.
	Alone   regression `json:"alone"`
	Advised regression `json:"advised"`
	// Turns counts the examples from the middle of a conversation. FollowUps is nil until there is one.
	Turns     int         `json:"turns,omitempty"`
	FollowUps *regression `json:"follow_ups,omitempty"`
	// Strata keeps the requests that the text settles apart from the rest. The
	// triage sees few of the first kind, so a plain average would understate it.
	Strata [2]stratum `json:"strata"`
	// Familiarity is the running mean of that of the resolved requests.
	Familiarity float64 `json:"familiarity"`
	Lengths     lengths `json:"lengths,omitzero"`
	Examples    int     `json:"examples"`
	// Used is the model's count of examples when this source last had one.
	Used int `json:"used"`
}

// stratum holds counts that fade.
type stratum struct {
	Requests  float64 `json:"requests"`
	Proposals float64 `json:"proposals"`
	Wrong     float64 `json:"wrong"`
}

const (
	maxSources = 256
	// settled is the confidence that divides the strata.
	settled = 0.9
	// A stratum's counts fade over about this many of their own kind.
	accuracyWindow = 300
	// A stratum starts as if priorWrong of priorProposals had been wrong, and the
	// accuracy is raised by caution standard errors.
	priorProposals, priorWrong = 4, 0.3
	caution                    = 0.25
)

// noSource is only ever read.
var noSource = source{Alone: resolverPrior.regression(), Advised: resolverPrior.regression()}

// source returns the record of a triage agent. One that has none starts from
// that of the examples that named no triage agent.
func (m *Model) source(from string) *source {
	for _, name := range [...]string{from, ""} {
		if s := m.sources[name]; s != nil {
			return s
		}
	}
	return &noSource
}

// busiestSource returns the record that has had the most examples.
func (m *Model) busiestSource() *source {
	busiest := &noSource
	for _, s := range m.sources {
		if cmp.Or(s.Examples-busiest.Examples, s.Used-busiest.Used) > 0 {
			busiest = s
		}
	}
	return busiest
}

func (m *Model) sourceToLearn(from string) *source {
	s := m.sources[from]
	if s == nil {
		s = new(*m.source(from))
		s.Turns, s.FollowUps = 0, nil
		if len(m.sources) >= maxSources {
			delete(m.sources, slices.MinFunc(slices.Collect(maps.Keys(m.sources)), func(a, b string) int {
				return m.sources[a].Used - m.sources[b].Used
			}))
		}
		m.sources[from] = s
	}
	m.examples++
	s.Used = m.examples
	return s
}

// accuracy returns how often the triage is right, erring upwards: one that has
// not been seen yet is taken to be right about 95% of the time.
func (s *source) accuracy() float64 {
	wrong, variance := 0.0, 0.0
	for _, stratum := range s.Strata {
		share := (stratum.Requests + 1) / (s.Strata[0].Requests + s.Strata[1].Requests + 2)
		n := stratum.Proposals + priorProposals
		rate := (stratum.Wrong + priorWrong) / n
		wrong += mul(share, rate)
		variance += share * share * rate * (1 - rate) / n
	}
	return min(1-wrong+mul(caution, math.Sqrt(variance)), 0.99)
}

// count notes a resolved request, and returns its stratum.
func (s *source) count(confidence, familiarity float64) *stratum {
	s.Examples++
	s.Familiarity += (familiarity - s.Familiarity) / float64(min(s.Examples, accuracyWindow))
	for i := range s.Strata {
		s.Strata[i].Requests = fade(s.Strata[i].Requests)
	}
	stratum := &s.Strata[0]
	if confidence >= settled {
		stratum = &s.Strata[1]
	}
	stratum.Requests++
	return stratum
}

func fade(count float64) float64 { return mul(count, 1-1.0/accuracyWindow) }

// grade notes how a proposal fared.
func (s *stratum) grade(right bool, strength float64) {
	s.Proposals, s.Wrong = fade(s.Proposals)+strength, fade(s.Wrong)
	if !right {
		s.Wrong += strength
	}
}
