package fleet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/store"
	"cadmas/plugins/sdk"
)

var modelFaults = flag.Int("faults", 100, "least number of faults in TestModel")

// TestModel does random things to three sidecars on a real NATS server, and
// compares them with the reference from time to time. Each episode has a new
// fleet and the next seed, until there have been enough faults and every kind of
// action. A seed fixes the choices, but not how goroutines interleave.
func TestModel(t *testing.T) {
	const stepsPerEpisode = 200
	done, faults := map[string]int{}, 0
	for seed := *chaosSeed; (faults < *modelFaults || len(done) < len(actions)) && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, seed)
			for range stepsPerEpisode {
				a := m.step()
				if done[a.name]++; a.isFault {
					faults++
				}
			}
			m.check()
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
	crash        *crashingDisk
	joined       bool
	// knowsBrake says that it has the reference's setting, and will keep it.
	knowsBrake bool
	// isNew says that its disk may never have been in the fleet.
	isNew bool
	// results wait for its judge.
	results []*verdict
}

type echoJudge struct{}

func (echoJudge) Judge(_ context.Context, _ sdk.Task, r sdk.Result) (sdk.Verdict, error) {
	score, err := strconv.ParseFloat(r.Text, 64)
	return sdk.Verdict{Score: score}, err
}

func newModel(t *testing.T, seed uint64) *model {
	url, _ := startServer(t)
	m := &model{t: t, rng: rand.New(rand.NewPCG(seed, 14)), want: newReference()}
	for i := range uint64(3) {
		s := &member{sidecar: newSidecar(t, url, i+1), disk: store.Memory()}
		s.judges = map[string]judging.Judge{"echo": {Judge: echoJudge{}, Healthy: func() bool { return true }, Workers: 2}}
		s.boot()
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

// boot starts the sidecar, cut off, on a disk that works.
func (s *member) boot() {
	s.stop()
	s.crash = &crashingDisk{KV: s.disk}
	s.crash.writes.Store(math.MaxInt64)
	s.events, s.joined = s.crash, false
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
			return errors.Join(fmt.Errorf("%+v", status), s.fleet.Err())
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
	{"delete", 1, false, (*model).deleteNamespace},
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
