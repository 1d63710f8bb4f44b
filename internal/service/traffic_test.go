package service

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/notify"
)

// traffic plays sessions through a service whose log is kept in order, and notes what really happened.
type traffic struct {
	*rig
	rng     *rand.Rand
	elapsed atomic.Int64
	alerts  []string
	// rates holds each agent's true chance of success.
	rates    map[string]float64
	sessions []*playedSession
	// comparison counts the times that routing has been resumed.
	comparison int
}

type playedSession struct {
	name       string
	comparison int
	jobs       []*playedJob
	// answer is the job whose answer the user got. It is nil if all of the jobs had one verdict.
	answer *playedJob
	rated  bool
}

type playedJob struct {
	contract.Decision
	// judged is the first score, and score the one that stands.
	judged, score float64
	usage         core.Usage
}

func newTraffic(t *testing.T, seed uint64, controls string, rates map[string]float64) *traffic {
	tr := &traffic{rng: rand.New(rand.NewPCG(seed, 7)), rates: rates}
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	tr.rig = newRig(t, func(s *Settings, o *Options) {
		s.Policy, o.Seed = "adaptive", seed+1
		o.Now = func() time.Time { return start.Add(time.Duration(tr.elapsed.Add(int64(time.Millisecond)))) }
	})
	tr.Subscribe(notify.Subscriber{Alert: func(a contract.Alert) { tr.alerts = append(tr.alerts, a.Kind) }})
	go tr.jobs.Ledger.Run(t.Context())
	tr.setBrake(controls)
	return tr
}

func (tr *traffic) chance(p float64) bool { return tr.rng.Float64() < p }

func (tr *traffic) draw(p float64) float64 {
	if tr.chance(p) {
		return 1
	}
	return 0
}

// settle waits until replaced verdicts have left the figures.
func (tr *traffic) settle() { tr.jobs.Ledger.Settled(tr.t.Context(), "default") }

func (tr *traffic) outcome(o contract.Outcome, u core.Usage) {
	tr.t.Helper()
	o.Cost, o.Tokens, o.LatencyMS = u.Cost, u.Tokens, u.LatencyMS
	if _, err := tr.Outcome(tr.t.Context(), o); err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *traffic) begin() *playedSession {
	s := &playedSession{name: fmt.Sprint("s", len(tr.sessions)), comparison: tr.comparison}
	tr.sessions = append(tr.sessions, s)
	return s
}

// work plays a decision's job. One in fifty is very dear, and one in ten has no known cost.
func (tr *traffic) work(s *playedSession, d contract.Decision) *playedJob {
	j := &playedJob{Decision: d, judged: tr.draw(tr.rates[d.Chosen()])}
	size := (0.5 + tr.rng.Float64()) * (1 + 50*tr.draw(0.02))
	j.score, j.usage = j.judged, core.Usage{Tokens: new(900 * size), LatencyMS: new(300 * size)}
	if tr.chance(0.9) {
		j.usage.Cost = new(size * map[string]float64{"cheap": 1, "dear": 4}[d.Chosen()])
	}
	s.jobs = append(s.jobs, j)
	return j
}

// judge reports a job's score, and its usage before that, with it, after it or in parts.
func (tr *traffic) judge(j *playedJob) {
	news, verdict := contract.Outcome{DecisionID: j.ID}, contract.Outcome{DecisionID: j.ID, Score: new(j.judged), Source: contract.FromJudge}
	switch half := j.usage.Times(0.5); tr.rng.IntN(5) {
	case 0:
		tr.outcome(verdict, j.usage)
	case 1:
		tr.outcome(news, half)
		tr.outcome(verdict, j.usage)
	case 2:
		tr.outcome(verdict, core.Usage{})
		tr.outcome(news, j.usage)
	case 3:
		tr.outcome(news, half)
		tr.outcome(verdict, core.Usage{})
		tr.outcome(news, half)
	default:
		tr.outcome(news, j.usage)
		tr.outcome(verdict, core.Usage{})
	}
}

const cheapAndDear = `"candidates": ["cheap", "dear"], "proposed": "dear"`

// escalate plays a session of one task, which is allowed two attempts.
func (tr *traffic) escalate() {
	s := tr.begin()
	for d := tr.ask(fmt.Sprintf(`%s, "session": %q, "attempts": 2`, cheapAndDear, s.name)); d.Agent != nil; d = do(tr.rig, tr.Handoff, `{"after": %q}`, d.ID) {
		s.answer = tr.work(s, d)
		if tr.judge(s.answer); s.answer.judged == 1 || d.KeepsProposal() || len(d.Failed) > 0 {
			break
		}
	}
	if s.answer.judged == 0 && s.answer.Fallback == s.jobs[0].Chosen() {
		s.answer = s.jobs[0]
	}
}

// twoJobs plays a session of two tasks that get one verdict.
func (tr *traffic) twoJobs() {
	s := tr.begin()
	for range 2 {
		j := tr.work(s, tr.ask(fmt.Sprintf(`%s, "session": %q`, cheapAndDear, s.name)))
		j.usage.Cost = new(*j.usage.Tokens / 500)
		j.score = s.jobs[0].score
		tr.outcome(contract.Outcome{DecisionID: j.ID, Status: contract.Finished}, j.usage)
	}
	tr.outcome(contract.Outcome{Session: s.name, Score: new(s.jobs[0].score)}, core.Usage{})
}

// rate has a person rate a session, who disagrees with its score by some chance.
func (tr *traffic) rate(s *playedSession, disagree float64) {
	if s.rated {
		return
	}
	seen := s.jobs
	if s.answer != nil {
		seen = []*playedJob{s.answer}
	}
	score := seen[0].score
	if s.rated = true; tr.chance(disagree) {
		score = 1 - score
	}
	for _, j := range seen {
		j.score = score
	}
	tr.outcome(contract.Outcome{Session: s.name, Score: &score, Source: contract.FromHuman}, core.Usage{})
}

// play mixes both kinds of session with late ratings of earlier ones.
func (tr *traffic) play(sessions int) {
	for range sessions {
		if tr.chance(0.7) {
			tr.escalate()
		} else {
			tr.twoJobs()
		}
		if tr.chance(0.3) {
			tr.rate(tr.sessions[tr.rng.IntN(len(tr.sessions))], 0.2)
		}
	}
}

// tripGuard has the routed sessions fail until the guard stops them.
func (tr *traffic) tripGuard() (reason string) {
	tr.t.Helper()
	for range 3000 {
		s := tr.begin()
		s.answer = tr.work(s, tr.ask(fmt.Sprintf(`%s, "session": %q`, cheapAndDear, s.name)))
		if s.answer.Group == core.Routed {
			s.answer.judged, s.answer.score = 0, 0
		}
		tr.judge(s.answer)
		if n, _ := tr.Namespace(tr.t.Context(), "default"); n.GuardReason != "" {
			return n.GuardReason
		}
	}
	tr.t.Fatal("the guard never tripped")
	return ""
}

func (tr *traffic) resume() {
	tr.setBrake(`{"mode": "live"}`)
	tr.comparison++
}
