package fleet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/store"
	"cadmas/plugins/sdk"
)

var modelFaults = flag.Int("faults", 100, "least number of faults in TestModel")

// TestModel does random things to three sidecars on a real NATS server, and
// compares them with the reference from time to time. Each episode has a new
// fleet and the next seed. A seed fixes the choices, but not how goroutines interleave.
func TestModel(t *testing.T) {
	const stepsPerEpisode = 200
	done, faults := map[string]int{}, 0
	for seed := *chaosSeed; faults < *modelFaults && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, seed)
			for range stepsPerEpisode {
				if a := m.step(); a.isFault {
					faults++
				}
			}
			m.check()
			for _, name := range m.trace {
				done[name[:len(name)-2]]++
			}
		})
	}
	t.Logf("%d faults among %v", faults, done)
}

var modelAgents = []string{"a", "b", "c"}

type model struct {
	t       *testing.T
	rng     *rand.Rand
	members []*member
	want    *reference
	// jobs holds the agent of each decision that verdicts can be about.
	jobs  []job
	trace []string
	ids   int
	// export is a file, and exported what it holds.
	export   []byte
	exported *reference
}

type job struct{ decision, agent string }

type member struct {
	*sidecar
	disk, backup store.KV
	fuse         *fuse
	joined       bool
	// knowsBrake says that it has the reference's setting, and will keep it.
	knowsBrake bool
	// isNew says that its disk may never have been in the fleet.
	isNew bool
	// results wait for its judge.
	results []*verdict
}

// fuse is a disk that takes so many more writes, as if its process then died.
type fuse struct {
	store.KV
	writes atomic.Int64
}

func (f *fuse) Write(changes []store.Change) error {
	if f.writes.Add(-1) < 0 {
		return errors.New("the process is dead")
	}
	return f.KV.Write(changes)
}

type echoJudge struct{}

func (echoJudge) Judge(_ context.Context, _ sdk.Task, r sdk.Result) (sdk.Verdict, error) {
	score, err := strconv.ParseFloat(r.Text, 64)
	return sdk.Verdict{Score: score}, err
}

func newModel(t *testing.T, seed uint64) *model {
	url, _ := startServer(t)
	m := &model{t: t, rng: rand.New(rand.NewPCG(seed, 14)), want: &reference{imported: map[string]totals{}, learning: true, descriptions: map[string]string{}}}
	for i := range uint64(3) {
		s := &member{sidecar: newSidecar(t, url, i+1), disk: store.Memory()}
		s.judges = map[string]judging.Judge{"echo": {Judge: echoJudge{}, Healthy: func() bool { return true }, Workers: 2}}
		s.boot(math.MaxInt64)
		m.members = append(m.members, s)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the steps were", m.trace)
			must(t, m.members[0].disk.Scan(store.Range{Prefix: "e/"}, func(_ string, event []byte) error { t.Logf("%s", event); return nil }))
		}
	})
	m.check()
	return m
}

// boot starts the sidecar, cut off, on a disk that takes so many writes.
func (s *member) boot(writes int64) {
	s.stop()
	s.fuse = &fuse{KV: s.disk}
	s.fuse.writes.Store(writes)
	s.events, s.joined = s.fuse, false
	s.restart(service.DefaultSettings(), true)
}

func (s *member) connect() {
	if !s.joined {
		s.fleet.status = newStatus()
		s.join()
		s.joined = true
	}
}

// flush waits until the fleet has the sidecar's events.
func (s *member) flush() {
	s.connect()
	await(s.t, "a sidecar to send its events", func() error {
		if status := s.fleet.Status(); status.UnsentEvents+status.WaitingOutcomes > 0 {
			return fmt.Errorf("%+v, %w", status, s.fleet.Err())
		}
		return s.fleet.Err()
	})
	s.isNew = false
}

// action is a step of the test. It reports false if it does not apply just now.
type action struct {
	name    string
	weight  int
	isFault bool
	do      func(*model, *member) bool
}

var actions = []action{
	{"outcome", 14, false, (*model).outcome},
	{"verdict", 16, false, (*model).verdict},
	{"resend", 8, false, (*model).resend},
	{"result", 6, false, (*model).result},
	{"judge", 3, false, (*model).judge},
	{"brake", 1, false, (*model).brake},
	{"retract one", 4, false, (*model).retractOne},
	{"retract range", 2, false, (*model).retractRange},
	{"reset", 1, false, (*model).reset},
	{"backup", 5, false, (*model).backUp},
	{"connect", 8, false, func(_ *model, s *member) bool { s.connect(); return true }},
	{"check", 3, false, func(m *model, _ *member) bool { m.check(); return true }},
	{"cut off", 10, true, (*model).cutOff},
	{"kill", 20, true, (*model).kill},
	{"restore", 6, true, (*model).restore},
	{"wipe", 2, true, (*model).wipe},
	{"import", 3, true, (*model).importAlone},
	{"lose stream", 1, true, (*model).loseStream},
}

func (m *model) step() action {
	for {
		a, i := actions[m.rng.IntN(len(actions))], m.rng.IntN(len(m.members))
		if m.rng.IntN(20) >= a.weight {
			continue
		}
		if m.trace = append(m.trace, fmt.Sprint(a.name, "@", i)); a.do(m, m.members[i]) {
			return a
		}
		m.trace = m.trace[:len(m.trace)-1]
	}
}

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
		s.fuse.writes.Store(m.rng.Int64N(3))
		stop := loop(s.RunJudges)
		m.pause()
		stop()
		s.boot(math.MaxInt64)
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

// The sidecar refuses these three if it has yet to learn of the outcome or the agent.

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

func (m *model) accepted(err error) bool {
	// A sidecar that holds an import can take a range for one that reaches into it.
	if !contract.OutcomeNotFound.Is(err) && !contract.AgentNotFound.Is(err) && !contract.NamespaceNotFound.Is(err) && !contract.BeyondHorizon.Is(err) {
		must(m.t, err)
	}
	return err == nil
}

func (m *model) pause() { time.Sleep(time.Duration(m.rng.IntN(6000)) * time.Microsecond) }

func (m *model) cutOff(s *member) bool {
	if !s.joined {
		return false
	}
	s.leave()
	s.joined = false
	return true
}

// kill strikes a few writes from now, while the sidecar joins or catches up.
func (m *model) kill(s *member) bool {
	s.fuse.writes.Store(m.rng.Int64N(8))
	s.connect()
	m.pause()
	if s.boot(math.MaxInt64); m.rng.IntN(2) == 0 {
		s.connect()
	}
	return true
}

func (m *model) backUp(s *member) bool {
	if s.isNew || len(s.results) > 0 || s.fleet.Status().WaitingOutcomes > 0 {
		return false
	}
	s.backup = copyOf(m.t, s.disk)
	return true
}

// replaceDisk first lets the sidecar hand over what only that disk holds.
func (m *model) replaceDisk(s *member, disk store.KV) bool {
	if len(s.results) > 0 {
		return false
	}
	s.flush()
	s.stop()
	s.disk, s.decisions, s.knowsBrake, s.replace = disk, store.Memory(), false, false
	s.boot(math.MaxInt64)
	return true
}

func (m *model) restore(s *member) bool {
	return s.backup != nil && m.replaceDisk(s, copyOf(m.t, s.backup))
}

func (m *model) wipe(s *member) bool {
	if !m.replaceDisk(s, store.Memory()) {
		return false
	}
	s.isNew = true
	return true
}

// importAlone takes the sidecar out of the fleet, and gives it an old export.
func (m *model) importAlone(s *member) bool {
	if !m.wipe(s) {
		return false
	}
	s.restart(service.DefaultSettings(), false).take(m.export)
	switch m.rng.IntN(4) {
	case 0:
		s.replace, m.want, m.jobs = true, m.exported.exported(), nil
		for _, other := range m.members {
			other.knowsBrake = false
		}
	case 1:
		_, err := s.Reset(m.t.Context(), contract.Reset{All: true})
		must(m.t, err)
	}
	s.boot(math.MaxInt64)
	return true
}

func (m *model) loseStream(s *member) bool {
	m.synchronise()
	for _, other := range m.members {
		m.cutOff(other)
	}
	must(m.t, s.fleet.js.DeleteStream(m.t.Context(), "cadmas_log"))
	return true
}

// synchronise waits until every sidecar has every event and checkpoint.
func (m *model) synchronise() {
	for _, s := range m.members {
		s.flush()
	}
	await(m.t, "the sidecars to read the stream", func() error {
		stream, err := m.members[0].fleet.js.Stream(m.t.Context(), "cadmas_log")
		for i, s := range m.members {
			var at cursor
			if _, failure := s.Member().Cursor(&at); err != nil || failure != nil || at.Seq < stream.CachedInfo().State.LastSeq || s.Member().Unsent() > 0 {
				return fmt.Errorf("sidecar %d is at %d: %w", i, at.Seq, errors.Join(err, failure, s.fleet.Err()))
			}
			if own, first := s.Member().Checkpoints(), m.members[0].Member().Checkpoints(); !maps.Equal(own, first) {
				return fmt.Errorf("sidecar %d has the checkpoints %v, and the first %v", i, own, first)
			}
		}
		return nil
	})
	// A change to the registry has the others refold without their usual pause.
	for i, s := range m.members {
		m.ids++
		_, err := s.PutAgent(m.t.Context(), "", modelAgents[i], contract.Agent{Skills: []string{"code"}, Description: fmt.Sprint(m.ids)})
		must(m.t, err)
		m.want.descriptions[modelAgents[i]] = fmt.Sprint(m.ids)
	}
	for i, s := range m.members {
		await(m.t, fmt.Sprint("the registry and the brake of sidecar ", i), func() error { return m.compareSettings(s) })
		s.knowsBrake = true
	}
}

// check compares the sidecars with the reference, and renews the export and the jobs.
func (m *model) check() {
	m.synchronise()
	judged := false
	for _, s := range m.members {
		judged = m.judge(s) || judged
	}
	if judged {
		m.synchronise()
	}
	await(m.t, "the sidecars to match the reference", m.compare)
	m.export, m.exported = pick(m, m.members).export(), m.want.exported()
	m.jobs = m.jobs[max(len(m.jobs)-3, 0):]
	for range 3 {
		agent, s := pick(m, modelAgents), pick(m, m.members)
		m.jobs = append(m.jobs, job{s.decide(agent), agent})
		await(m.t, "the decision to be sent", func() error {
			if !s.fleet.decisions.idle() {
				return errors.New("it is queued")
			}
			return nil
		})
	}
}

func (m *model) compareSettings(s *member) error {
	list, err := s.Agents(m.t.Context(), "")
	must(m.t, err)
	got := map[string]string{}
	for _, a := range list.Agents {
		got[a.Name] = a.Description
	}
	n, err := s.Namespace(m.t.Context(), "default")
	if err == nil && (*n.Learning != m.want.learning || !maps.Equal(got, m.want.descriptions)) {
		err = fmt.Errorf("got %v and %v, want %v and %v", *n.Learning, got, m.want.learning, m.want.descriptions)
	}
	return err
}

// compare also wants the same posterior means everywhere, which depend on the order of events.
func (m *model) compare() error {
	means := map[string]float64{}
	for i, s := range m.members {
		activity, err := s.Activity(m.t.Context(), contract.ActivityQuery{})
		must(m.t, err)
		page, err := s.Beliefs(m.t.Context(), contract.BeliefQuery{})
		must(m.t, err)
		got := map[string]totals{}
		for _, work := range activity.Agents {
			if work.Outcomes > 0 {
				got[work.Agent] = totals{outcomes: work.Outcomes, score: math.Round(*work.Success*float64(work.Outcomes)*1024) / 1024}
			}
		}
		for _, b := range page.Beliefs {
			got[b.Agent] = totals{got[b.Agent].outcomes, b.Observations, got[b.Agent].score}
			if i > 0 && math.Abs(b.Mean-means[b.Agent]) > 1e-9 {
				return fmt.Errorf("sidecar %d has the mean %v for %s, and the one before it %v", i, b.Mean, b.Agent, means[b.Agent])
			}
			means[b.Agent] = b.Mean
		}
		if want := m.want.totals(); !maps.Equal(got, want) {
			return fmt.Errorf("sidecar %d has %v, want %v", i, got, want)
		}
	}
	return nil
}
