package core

import (
	"encoding/json"
	"time"
)

// JobReport is what one event says about a job during a rollout. Its figures are
// optional, and a job may give each in a report of its own.
type JobReport struct {
	// Session is the key that was given to AssignGroup.
	Session string
	// Group, Share and Time are those of the job's decision.
	Group Group
	Share float64
	Time  time.Time

	Score *float64
	// Human says that a person gave the score.
	Human bool
	// Replaces is the earlier score of the same job, which Score supersedes.
	Replaces *float64

	Usage
	// Requests is how many the usage is the first of. At zero it adds to a request
	// that another report counts, which may come before or after this one.
	Requests int

	WrongTurn *bool
}

// Experiment is a fold of JobReports that compares the routed group with the
// control group. Its zero value is ready, and its size is bounded.
//
// Each session counts once, with the mean of its jobs. A routed session weighs
// 1 − share and a control session weighs share (the overlap weights of Li, Morgan
// and Zaslavsky, 2018). Every period then has the same weight in both groups, so
// drift is not mistaken for an effect when the share changes.
type Experiment struct{ state experimentState }

type experimentState struct {
	Routed  groupSums `json:"routed"`
	Control groupSums `json:"control"`
	// Recent and Older are two generations of sessions, by their hashes.
	Recent map[uint64]sessionSums `json:"recent,omitempty"`
	Older  map[uint64]sessionSums `json:"older,omitempty"`
	// Start is when the experiment was last restarted.
	Start time.Time `json:"start,omitzero"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Share is the one in force at Until.
	Share float64 `json:"share,omitempty"`
}

// metric indexes stored arrays, so a new one goes last.
type metric int

const (
	metricBegan metric = iota
	metricSuccess
	metricHumanSuccess
	metricCost
	metricLatency
	metricWrongTurns
	metricTokens
	metricCount
)

// isUsage reports whether the metric is an amount for each request, with no upper bound.
func (m metric) isUsage() bool { return m == metricCost || m == metricTokens || m == metricLatency }

const (
	// sessionsPerGeneration is how many other sessions can pass before an idle one
	// may be forgotten.
	sessionsPerGeneration = 4096
	// sessionBuckets is how many independent parts each group is hashed into. The
	// variance is taken between these, so a session that was forgotten and counts
	// again cannot narrow an interval.
	sessionBuckets = 128
	// largestFigure keeps sums and their squares finite.
	largestFigure = 1e100
)

// weightedSum is the numerator and the denominator of a mean.
type weightedSum struct {
	Sum    float64 `json:"s,omitempty"`
	Weight float64 `json:"w,omitempty"`
}

func (s weightedSum) mean() float64 {
	if s.Weight == 0 {
		return 0
	}
	return s.Sum / s.Weight
}

type sessionSums struct {
	Routed  bool                     `json:"routed,omitempty"`
	Share   float64                  `json:"share"`
	Metrics [metricCount]weightedSum `json:"metrics"`
	// Requests is how many its usage is shared among.
	Requests float64 `json:"requests,omitempty"`
}

type groupSums [metricCount]metricSums

type metricSums struct {
	Sessions       int                         `json:"sessions"`
	SquaredWeights float64                     `json:"squared_weights"`
	Buckets        [sessionBuckets]weightedSum `json:"buckets"`
}

// Add folds a report in. It ignores one whose share left a group empty, and one
// whose job is older than the experiment.
//
// A session counts only under the share at which it was first seen. A change of
// share moves some sessions to the other group, and cutting only those short
// would make the groups unlike.
func (e *Experiment) Add(r JobReport) {
	if split := r.Share > 0 && r.Share < 1; !split || r.Group != Routed && r.Group != Control || r.Time.Before(e.state.Start) {
		return
	}
	s, key := &e.state, hashSession(r.Session)
	before, known := s.recall(key)
	if !known {
		before = sessionSums{Routed: r.Group == Routed, Share: r.Share}
	}
	after := before
	if before.Share == r.Share && before.Routed == (r.Group == Routed) {
		s.extend(r)
		after.add(r)
	}
	s.remember(key, after)

	group, weight := &s.Control, after.Share
	if after.Routed {
		group, weight = &s.Routed, 1-after.Share
	}
	for m := range metricCount {
		group[m].update(key%sessionBuckets, weight, before.of(m), after.of(m))
	}
}

// Restart begins the comparison afresh. A session belongs to the one in which it
// began, so those that are known are remembered with a share that no report has.
func (e *Experiment) Restart(at time.Time) {
	e.state = experimentState{Start: at.UTC(), Recent: e.state.Recent, Older: e.state.Older}
	for _, sessions := range []map[uint64]sessionSums{e.state.Recent, e.state.Older} {
		for key := range sessions {
			sessions[key] = sessionSums{}
		}
	}
}

func (s *experimentState) extend(r JobReport) {
	if s.Since.IsZero() || r.Time.Before(s.Since) {
		s.Since = r.Time.UTC()
	}
	if !r.Time.Before(s.Until) {
		s.Until, s.Share = r.Time.UTC(), r.Share
	}
}

func (s *experimentState) recall(key uint64) (session sessionSums, known bool) {
	if session, known = s.Recent[key]; !known {
		session, known = s.Older[key]
	}
	return session, known
}

func (s *experimentState) remember(key uint64, session sessionSums) {
	if s.Recent == nil {
		s.Recent = map[uint64]sessionSums{}
	}
	delete(s.Older, key)
	if s.Recent[key] = session; len(s.Recent) >= sessionsPerGeneration {
		s.Recent, s.Older = nil, s.Recent
	}
}

func (s *sessionSums) add(r JobReport) {
	s.Metrics[metricBegan] = weightedSum{1, 1}
	if success := &s.Metrics[metricSuccess]; r.Replaces == nil {
		s.count(metricSuccess, r.Score)
	} else if usableFigure(r.Score) && usableFigure(r.Replaces) {
		// If the session was forgotten, the earlier score stands.
		success.Sum = min(max(success.Sum+*r.Score-*r.Replaces, 0), success.Weight)
	}
	if r.Human {
		s.count(metricHumanSuccess, r.Score)
	}
	s.count(metricCost, r.Cost)
	s.count(metricTokens, r.Tokens)
	s.count(metricLatency, r.LatencyMS)
	s.Requests += float64(r.Requests)
	if r.WrongTurn != nil {
		s.Metrics[metricWrongTurns].Weight++
		if *r.WrongTurn {
			s.Metrics[metricWrongTurns].Sum++
		}
	}
}

func (s *sessionSums) count(m metric, figure *float64) {
	if usableFigure(figure) {
		s.Metrics[m].Sum += *figure
		s.Metrics[m].Weight++
	}
}

// of returns a metric's sum, with no weight if the session has not reported it.
func (s *sessionSums) of(m metric) weightedSum {
	sum := s.Metrics[m]
	if sum.Weight > 0 && m.isUsage() {
		sum.Weight = max(s.Requests, 1)
	}
	return sum
}

func usableFigure(x *float64) bool { return x != nil && *x >= 0 && *x <= largestFigure }

// update replaces a session's mean with its new one.
func (m *metricSums) update(bucket uint64, weight float64, before, after weightedSum) {
	if before.Weight == 0 && after.Weight > 0 {
		m.Sessions++
		m.SquaredWeights += weight * weight
		m.Buckets[bucket].Weight += weight
	}
	m.Buckets[bucket].Sum += weight * (after.mean() - before.mean())
}

// MarshalJSON encodes the whole fold. It holds no session's name.
func (e *Experiment) MarshalJSON() ([]byte, error) { return json.Marshal(&e.state) }

// UnmarshalJSON restores what MarshalJSON wrote.
func (e *Experiment) UnmarshalJSON(data []byte) error {
	e.state = experimentState{}
	return json.Unmarshal(data, &e.state)
}
