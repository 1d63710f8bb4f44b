package service

import (
	"fmt"
	"math"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
)

// tally holds figures by name, each as the values that it is the mean of.
type tally map[string][]float64

func (t tally) add(name string, value *float64) {
	if value != nil {
		t[name] = append(t[name], *value)
	}
}

func (t tally) sum(name string) (sum float64) {
	for _, value := range t[name] {
		sum += value
	}
	return sum
}

// mean returns nil for a figure with no values.
func (t tally) mean(name string) *float64 {
	if len(t[name]) == 0 {
		return nil
	}
	return new(t.sum(name) / float64(len(t[name])))
}

func (t tally) addWork(name string, jobs ...*playedJob) {
	own := tally{}
	for _, j := range jobs {
		own.add("cost", j.usage.Cost)
		own.add("tokens", j.usage.Tokens)
	}
	t.add(name+" success", &jobs[0].score)
	t.add(name+" cost", own.mean("cost"))
	t.add(name+" tokens", own.mean("tokens"))
}

// addOutcomes counts a verdict on several jobs of one agent once.
func (t tally) addOutcomes(s *playedSession) {
	for i, j := range s.jobs {
		jobs := []*playedJob{j}
		switch {
		case len(j.Failed) > 0:
			t.addWork("later", j)
			continue
		case s.answer == nil && s.jobs[0].Chosen() == s.jobs[1].Chosen():
			if jobs = s.jobs; i > 0 {
				continue
			}
		case j.Attempts > 1 && !j.KeepsProposal():
			t.addWork("first", j)
		}
		t.addWork("all", jobs...)
		t.addWork(j.Chosen(), jobs...)
		if last := jobs[len(jobs)-1]; last.Mode == contract.Shadow {
			t.add("disagreed", new(map[bool]float64{true: 1}[last.Recommended != last.Chosen()]))
		}
	}
}

// addSession gives a session's figures for each request, which all attempts at a task share.
func (t tally) addSession(s *playedSession) {
	group, own, requests := string(s.jobs[0].Group), tally{}, 2.0
	score := s.jobs[0].score
	if s.answer != nil {
		requests, score = 1, s.answer.score
	}
	for _, j := range s.jobs {
		own.add("cost", j.usage.Cost)
		own.add("tokens", j.usage.Tokens)
		own.add("latency", j.usage.LatencyMS)
	}
	for name := range own {
		t.add(group+" "+name, new(own.sum(name)/requests))
	}
	if t.add(group+" success", &score); s.rated {
		t.add(group+" by people", &score)
	}
}

func (tr *traffic) tally() tally {
	t := tally{}
	for _, s := range tr.sessions {
		t.addOutcomes(s)
		if s.comparison == tr.comparison && s.jobs[0].Mode == contract.Live {
			t.addSession(s)
		}
		if j := s.answer; s.rated && j != nil {
			t.add("judge less person", new(j.judged-j.score))
			t.add("disagreements", new(math.Abs(j.judged-j.score)))
		}
		for _, j := range s.jobs {
			if j.Group == core.Routed {
				t.add(fmt.Sprint("spent after ", len(j.Failed)), j.usage.Cost)
			}
		}
	}
	return t
}

// checker compares what the API serves with a tally.
type checker struct {
	*testing.T
	tally
}

func (c checker) equal(name string, got, want *float64) {
	c.Helper()
	switch {
	case (got == nil) != (want == nil):
		c.Errorf("%s: only one of %v and %v is known", name, got, want)
	case got != nil && math.Abs(*got-*want) > 1e-9*max(1, *want):
		c.Errorf("%s is %v, and was really %v", name, *got, *want)
	}
}

func (c checker) count(name string, got, want int) {
	c.Helper()
	c.equal(name, new(float64(got)), new(float64(want)))
}

func (c checker) work(name string, w contract.Work) {
	c.Helper()
	c.count(name+" outcomes", w.Outcomes, len(c.tally[name+" success"]))
	c.count(name+" costed", w.Costed, len(c.tally[name+" cost"]))
	for figure, got := range map[string]*float64{" success": w.Success, " cost": w.Cost, " tokens": w.Tokens} {
		c.equal(name+figure, got, c.mean(name+figure))
	}
}

func (c checker) activity(a contract.Activity) {
	c.work("all", a.Work)
	c.work("first", a.Escalation.First)
	c.work("later", a.Escalation.Later)
	c.count("agents", len(a.Agents), 2)
	for _, agent := range a.Agents {
		c.work(agent.Agent, agent.Work)
	}
	inPeriods := 0
	for _, p := range a.Periods {
		inPeriods += p.Outcomes
	}
	c.count("outcomes in periods", inPeriods, a.Outcomes)
	c.count("outcomes in shadow mode", a.Shadow.Outcomes, len(c.tally["disagreed"]))
	c.count("disagreed", a.Shadow.Disagreed, int(c.sum("disagreed")))
	tasks := len(c.tally["spent after 0"])
	c.count("tasks under the budget", a.Spending.Tasks, tasks)
	c.equal("spending", &a.Spending.PerTask, new((c.sum("spent after 0")+c.sum("spent after 1"))/float64(tasks)))
}

func (c checker) lift(l contract.Lift) {
	for name, g := range map[string]contract.Group{"routed": l.Routed, "control": l.Control} {
		c.count(name+" sessions", g.Sessions, len(c.tally[name+" success"]))
		c.count(name+" scored", g.Scored, len(c.tally[name+" success"]))
		for figure, got := range map[string]*float64{" success": g.Success, " by people": g.HumanSuccess, " cost": g.Cost, " tokens": g.Tokens, " latency": g.LatencyMS} {
			c.equal(name+figure, got, c.mean(name+figure))
		}
	}
	for figure, i := range map[string]*core.Interval{" success": l.Success, " cost": l.Cost, " tokens": l.Tokens, " latency": l.LatencyMS} {
		c.equal("the difference in"+figure, &i.Difference, new(*c.mean("routed" + figure)-*c.mean("control" + figure)))
	}
}

func (c checker) judges(a contract.Agreement) {
	c.count("jobs that both rated", a.Compared, len(c.tally["disagreements"]))
	c.count("agreed", a.Agreed, a.Compared-int(c.sum("disagreements")))
	c.count("too lenient less too strict", a.TooLenient-a.TooStrict, int(c.sum("judge less person")))
}

func (c checker) cell(h contract.CellHistory) {
	var successes float64
	for _, run := range h.Runs {
		successes += run.Success * float64(run.Outcomes)
	}
	c.count(h.Agent+" observations", h.Observations, len(c.tally[h.Agent+" success"]))
	c.equal(h.Agent+" successes", &successes, new(c.sum(h.Agent+" success")))
}

func TestEveryFigureIsAPlainTallyOfTheTraffic(t *testing.T) {
	for seed := range uint64(2) {
		tr := newTraffic(t, seed, `{"mode": "shadow", "share": 0.5, "budget": {"per_task": 5}}`, map[string]float64{"cheap": 0.6, "dear": 0.85})
		tr.play(60)
		tr.setBrake(`{"mode": "live"}`)
		tr.play(150)
		tr.tripGuard()
		tr.resume()
		tr.play(300)
		tr.settle()

		c := checker{t, tr.tally()}
		c.activity(do(tr.rig, tr.Activity, `{}`))
		c.lift(tr.lift())
		c.judges(do(tr.rig, tr.JudgeAgreement, `{}`).Judges[0])
		for agent := range tr.rates {
			c.cell(do(tr.rig, tr.Cell, `{"agent": %q, "skill": "code"}`, agent))
		}
		for _, s := range tr.sessions {
			for _, j := range s.jobs {
				got := tr.recorded(j.Decision)
				c.equal("a job's cost", got.Cost, j.usage.Cost)
				c.equal("a job's tokens", got.Tokens, j.usage.Tokens)
				c.equal("a job's latency", got.LatencyMS, j.usage.LatencyMS)
			}
		}
	}
}
