package fleet

import (
	"fmt"
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

func pick[T any](m *model, from []T) T { return from[m.rng.IntN(len(from))] }

func (m *model) newVerdict(agent string) *verdict {
	m.ids++
	v := &verdict{agent: agent, score: float64(m.rng.IntN(1025)) / 1024, sent: time.Now(), learned: m.want.learning}
	v.outcome = contract.Outcome{ID: fmt.Sprint(m.ids), Agent: agent, Task: task, Score: &v.score}
	return v
}

func (m *model) outcome(s *member) bool {
	v := m.newVerdict(pick(m, modelAgents))
	receipt, err := s.Outcome(m.t.Context(), v.outcome)
	if must(m.t, err); !s.knowsBrake {
		v.learned = receipt.Credits[0].Learned
	}
	m.want.verdicts = append(m.want.verdicts, v)
	return true
}

// verdict is about a job, which may have one from that source already.
func (m *model) verdict(s *member) bool {
	if !s.knowsBrake || len(m.jobs) == 0 {
		return false
	}
	j := pick(m, m.jobs)
	v := m.newVerdict(j.agent)
	v.outcome.Task, v.outcome.DecisionID, v.outcome.Source = nil, j.decision, pick(m, sources)
	first := slices.IndexFunc(m.want.verdicts, func(other *verdict) bool {
		return other.outcome.DecisionID == j.decision && other.outcome.Source == v.outcome.Source
	})
	if first >= 0 && m.want.verdicts[first].retracted {
		return false // whether it is a correction depends on what the sidecar has seen
	}
	if _, err := s.Outcome(m.t.Context(), v.outcome); first < 0 {
		must(m.t, err)
		m.want.verdicts = append(m.want.verdicts, v)
	} else if !contract.OutcomeConflict.Is(err) {
		must(m.t, err)
	}
	return true
}

func (m *model) resend(s *member) bool {
	if len(m.want.verdicts) == 0 {
		return false
	}
	v := pick(m, m.want.verdicts)
	if v.outcome.Result != nil {
		return false // a result that was retracted is judged anew
	}
	_, err := s.Outcome(m.t.Context(), v.outcome)
	if !contract.OutcomeConflict.Is(err) { // the sidecar may know only of a later verdict on the job
		must(m.t, err)
	}
	return true
}

func (m *model) result(s *member) bool {
	if !s.knowsBrake {
		return false
	}
	v := m.newVerdict(pick(m, modelAgents))
	v.outcome.Score, v.outcome.Result = nil, &contract.Result{Text: fmt.Sprint(v.score)}
	_, err := s.Outcome(m.t.Context(), v.outcome)
	must(m.t, err)
	m.want.verdicts, s.results = append(m.want.verdicts, v), append(s.results, v)
	return true
}

// judge grades the sidecar's results, at times with a kill in the middle.
func (m *model) judge(s *member) bool {
	if !s.knowsBrake || len(s.results) == 0 {
		return false
	}
	if m.rng.IntN(3) == 0 {
		s.crash.writes.Store(m.rng.Int64N(3))
		stop := loop(s.RunJudges)
		m.pause()
		stop()
		s.boot()
	}
	defer loop(s.RunJudges)()
	await(m.t, "the judge", func() error {
		return s.disk.Scan(store.Range{Prefix: "judge/"}, func(key string, _ []byte) error { return fmt.Errorf("%s waits", key) })
	})
	for _, v := range s.results {
		v.learned = v.learned && m.want.learning
	}
	s.results = nil
	return true
}

func (m *model) brake(s *member) bool {
	m.synchronise() // an outcome that waits for its decision is learned by the brake as it is then
	m.want.learning = !m.want.learning
	_, err := s.PutNamespace(m.t.Context(), "default", contract.Namespace{Learning: new(m.want.learning)})
	must(m.t, err)
	for _, other := range m.members {
		other.knowsBrake = other == s
	}
	return true
}

func (m *model) retractOne(s *member) bool {
	if len(m.want.verdicts) == 0 {
		return false
	}
	v := pick(m, m.want.verdicts)
	_, err := s.Retract(m.t.Context(), contract.Retraction{IDs: []string{v.outcome.ID}})
	v.retracted = v.retracted || m.accepted(err)
	return err == nil
}

func (m *model) retractRange(s *member) bool {
	if len(m.want.verdicts) == 0 {
		return false
	}
	v := pick(m, m.want.verdicts)
	_, err := s.Retract(m.t.Context(), contract.Retraction{Agent: v.agent, Since: contract.TimeOf(v.sent)})
	if m.accepted(err) {
		m.want.retract(v.agent, v.sent)
	}
	return err == nil
}

func (m *model) reset(s *member) bool {
	agent := pick(m, modelAgents)
	_, err := s.Reset(m.t.Context(), contract.Reset{Agent: agent})
	if m.accepted(err) {
		m.want.reset(agent)
	}
	return err == nil
}

func (m *model) deleteNamespace(s *member) bool {
	m.synchronise() // or an outcome could wait for ever for a decision that is gone
	must(m.t, s.DeleteNamespace(m.t.Context(), "default"))
	m.want, m.jobs = newReference(), nil
	for _, other := range m.members {
		other.knowsBrake = other == s
	}
	return true
}

// accepted is false if the sidecar has yet to learn of the outcome or the agent.
func (m *model) accepted(err error) bool {
	// A sidecar that holds an import can take a range for one that reaches into it.
	if !contract.OutcomeNotFound.Is(err) && !contract.AgentNotFound.Is(err) && !contract.NamespaceNotFound.Is(err) && !contract.BeyondHorizon.Is(err) {
		must(m.t, err)
	}
	return err == nil
}
