package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"
)

// addSessions gives a group sessions of one job each, of which that part succeeds.
func addSessions(e *Experiment, group Group, sessions int, success, cost float64) {
	for n := range sessions {
		score := math.Floor(float64(n+1)*success) - math.Floor(float64(n)*success)
		e.Add(JobReport{Session: fmt.Sprint(group, n), Group: group, Share: 0.5, Time: time.Unix(int64(n+1), 0), Score: &score, Usage: Usage{Cost: &cost}, Requests: 1})
	}
}

func TestTheConclusionOfARollout(t *testing.T) {
	for _, c := range []struct {
		name                        string
		sessions                    int
		success, cost, successValue float64
		want                        Conclusion
	}{
		{"a few sessions show nothing", 19, 0, 1, 0, LiftUndecided},
		{"more success is better", 500, 0.95, 1, 0, LiftBetter},
		{"less success is worse", 500, 0.5, 1, 0, LiftWorse},
		{"cost does not count without a value", 500, 0.75, 10, 0, LiftUndecided},
		{"a gain that costs too much is worse", 1000, 0.95, 10, 20, LiftWorse},
		{"a loss that saves more is better", 1500, 0.5, 0.06, 2, LiftBetter},
		{"many equal sessions show that nothing matters", 20_000, 0.75, 1, 0, LiftNegligible},
	} {
		var e Experiment
		addSessions(&e, Control, c.sessions, 0.75, 1)
		addSessions(&e, Routed, c.sessions, c.success, c.cost)
		l := e.Lift(c.successValue)
		if l.Conclusion != c.want || (l.Harm != nil) != (c.want == LiftWorse) || (l.SessionsNeeded > 0) != (c.want == LiftUndecided) {
			t.Errorf("%s: got %s, with the harm %v and %d sessions needed", c.name, l.Conclusion, l.Harm, l.SessionsNeeded)
		}
		if l.LatencyMS != nil || l.Routed.LatencyMS != nil || (l.Success == nil) != (c.sessions < 20) {
			t.Errorf("%s: a figure has no evidence, or is missing: %+v", c.name, l)
		}
	}
}

func TestTheSessionsNeededAreAboutRight(t *testing.T) {
	after := func(sessions int) Lift {
		var e Experiment
		addSessions(&e, Control, sessions/2, 0.6, 1)
		addSessions(&e, Routed, sessions/2, 0.68, 1)
		return e.Lift(0)
	}
	needed := after(400).SessionsNeeded
	if early, late := after(400+needed/2).Conclusion, after(400+needed*3/2).Conclusion; early != LiftUndecided || late != LiftBetter {
		t.Errorf("%d more were needed, yet half of those gave %s, and half as many again %s", needed, early, late)
	}
}

func TestASessionCountsOnceWithTheMeanOfItsJobs(t *testing.T) {
	var e Experiment
	add := func(session string, r JobReport) {
		r.Session, r.Group, r.Share = session, Routed, cmp.Or(r.Share, 0.5)
		e.Add(r)
	}
	for range 100 {
		add("long", JobReport{Score: new(1.0), Usage: Usage{Cost: new(1.0)}, Requests: 1, WrongTurn: new(false)})
	}
	add("long", JobReport{Share: 0.9, Score: new(0.0)})
	add("short", JobReport{Usage: Usage{Cost: new(2.0)}, Requests: 1, WrongTurn: new(true)})
	add("short", JobReport{Usage: Usage{Cost: new(3.0)}, Score: new(1.0)})
	add("short", JobReport{Score: new(0.5), Replaces: new(1.0), Human: true})
	add("silent", JobReport{Usage: Usage{Cost: new(math.NaN()), LatencyMS: new(math.Inf(1))}})
	add("with no control group", JobReport{Share: 1, Score: new(0.0)})

	want := GroupFigures{Sessions: 3, Scored: 2, Success: new(0.75), HumanSuccess: new(0.5), Cost: new(3.0), WrongTurns: new(0.5)}
	if got := e.Lift(0).Routed; !reflect.DeepEqual(got, want) {
		text, _ := json.Marshal(got)
		t.Errorf("got %s", text)
	}
}

func TestARequestCostsTheSumOfItsJobsInAnyOrder(t *testing.T) {
	reports := []JobReport{
		{Usage: Usage{Cost: new(1.0), LatencyMS: new(10.0)}, Requests: 1},
		{Usage: Usage{Cost: new(3.0), LatencyMS: new(30.0)}},
		{Usage: Usage{LatencyMS: new(0.0)}, Requests: 1}, // a triage whose call was skipped
		{Usage: Usage{Cost: new(2.0), LatencyMS: new(20.0)}},
	}
	for first := range reports {
		var e Experiment
		for i := range reports {
			r := reports[(first+i)%len(reports)]
			r.Group, r.Share = Routed, 0.5
			e.Add(r)
		}
		if got := e.Lift(0).Routed; *got.Cost != 3 || *got.LatencyMS != 30 {
			t.Errorf("from report %d on, a request cost %v and took %v ms", first, *got.Cost, *got.LatencyMS)
		}
	}
}

func TestSessionsThatAreForgottenAndReturnNarrowNoInterval(t *testing.T) {
	var e Experiment
	var widths []float64
	for range 3 {
		addSessions(&e, Control, 2*sessionsPerGeneration, 0.5, 1)
		addSessions(&e, Routed, 2*sessionsPerGeneration, 0.5, 1)
		widths = append(widths, e.Lift(0).Success.High)
	}
	if widths[2] < 0.99*widths[0] {
		t.Errorf("the same sessions again narrowed the interval: %v", widths)
	}
	if kept := len(e.state.Recent) + len(e.state.Older); kept > 2*sessionsPerGeneration {
		t.Errorf("%d sessions are kept", kept)
	}
}

func TestAnExperimentGoesOnAlikeFromItsJSON(t *testing.T) {
	original, restored := new(Experiment), new(Experiment)
	addSessions(original, Control, sessionsPerGeneration+100, 0.6, 0.3)
	data, err := json.Marshal(original)
	if err := cmp.Or(err, json.Unmarshal(data, restored)); err != nil {
		t.Fatal(err)
	}
	copies := []*Experiment{original, restored}
	for _, e := range copies {
		addSessions(e, Control, 300, 0.1, 0.7)
		addSessions(e, Routed, 300, 0.9, 0.1)
		if !reflect.DeepEqual(e, original) {
			t.Errorf("got %+v, want %+v", e.Lift(1), original.Lift(1))
		}
	}
}

func TestASessionBelongsToTheComparisonInWhichItBegan(t *testing.T) {
	var e Experiment
	add := func(session string, decided int64) {
		e.Add(JobReport{Session: session, Group: Routed, Share: 0.5, Time: time.Unix(decided, 0), Score: new(1.0)})
	}
	add("known", 1)
	e.Restart(time.Unix(10, 0))
	add("known", 11)
	add("rated late", 9)
	add("new", 12)
	if l := e.Lift(0); l.Routed.Sessions != 1 || l.Routed.Scored != 1 || l.Since.Unix() != 12 {
		t.Errorf("got %+v since %v", l.Routed, l.Since)
	}
}

func BenchmarkLift(b *testing.B) {
	var e Experiment
	addSessions(&e, Control, 1000, 0.6, 1)
	addSessions(&e, Routed, 1000, 0.7, 1)
	for b.Loop() {
		e.Lift(10)
	}
}
