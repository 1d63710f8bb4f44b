package fold

import (
	"slices"
	"time"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/state/event"
)

// Triage returns what is known about whose job a request is. Only read it.
func (s *State) Triage() *triage.Model { return &s.triage }

// Specialists returns agents as the triage model takes them, once each.
func (s *State) Specialists(names []string) []triage.Specialist {
	specialists := make([]triage.Specialist, 0, len(names))
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			specialists = append(specialists, triage.Specialist{Name: name, Description: s.descriptions[name]})
		}
	}
	return specialists
}

func (s *State) applyReading(at int64, r *event.Reading) {
	if r.WrongTurn != nil {
		s.Trends.count(at, r.WrongTurn.Agent, Tally{Misdelegations: 1})
	}
	l := r.Lesson
	if l == nil {
		return
	}
	s.learn(at, r.Session, l)
	if l.Routing != nil && l.Routing.Assignment != nil {
		s.Rollout.observe(at, *l.Routing.Assignment, core.JobReport{WrongTurn: new(l.Routing.Taken != l.Resolver)})
	}
}

// applyLabel learns from an outcome that names the resolver of a request.
func (s *State) applyLabel(at int64, o *event.Outcome) {
	l := o.Label
	lesson := &event.Lesson{Features: l.Features, Unlearned: l.Unlearned, Label: triage.Label{
		From: o.Observer, Specialists: l.Specialists, Proposed: l.Proposed, Resolver: o.Agent, Confirmed: l.Confirmed,
	}}
	if l.Taken != "" { // format 1 stored a conversation's lessons this way too
		lesson.Routing = &event.Routing{Taken: l.Taken, Savable: l.WithoutCall != ""}
	}
	s.learn(at, "", lesson)
}

func (s *State) learn(at int64, session string, l *event.Lesson) {
	s.Trends.triage.add(at, l)
	if !l.Unlearned {
		request := triage.Request{Features: l.Features, From: l.From, Specialists: s.Specialists(l.Specialists), Proposed: l.Proposed, Turn: l.Turn}
		s.triage.Learn(triage.Example{Request: request, Resolver: l.Resolver, Confirmed: l.Confirmed, Session: triage.SessionOf(session)})
	}
}

// TriageCounts counts the messages whose resolver is known. api/openapi.yaml explains each.
type TriageCounts struct {
	Requests    int `json:"requests"`
	Called      int `json:"called"`
	TriageWrong int `json:"triage_wrong"`
	Corrected   int `json:"corrected"`
	Saved       int `json:"saved"`
	SavedWrong  int `json:"saved_wrong"`
	Savable     int `json:"savable"`
	Audited     int `json:"audited"`
	AuditAgreed int `json:"audit_agreed"`
}

func countsOf(l *event.Lesson) TriageCounts {
	one := map[bool]int{true: 1}
	r, called := l.Routing, l.Proposed != ""
	return TriageCounts{
		Requests: 1, Called: one[called], TriageWrong: one[called && l.Proposed != l.Resolver], Corrected: one[called && r.Taken != l.Proposed],
		Saved: one[!called], SavedWrong: one[!called && r.Taken != l.Resolver], Savable: one[called && r.Savable],
		Audited: one[r.Audit != ""], AuditAgreed: one[r.Audit == l.Resolver],
	}
}

func (c TriageCounts) plus(d TriageCounts) TriageCounts {
	return TriageCounts{
		c.Requests + d.Requests, c.Called + d.Called, c.TriageWrong + d.TriageWrong, c.Corrected + d.Corrected,
		c.Saved + d.Saved, c.SavedWrong + d.SavedWrong, c.Savable + d.Savable, c.Audited + d.Audited, c.AuditAgreed + d.AuditAgreed,
	}
}

type triageTrend struct {
	Total TriageCounts `json:"total"`
	// Periods are in order. Each is a second long, or up to a periodsPerAge-th of its age.
	Periods []triagePeriod `json:"periods,omitempty"`
}

type triagePeriod struct {
	Start int64 `json:"start"`
	TriageCounts
}

const periodsPerAge = 32

func (t *triageTrend) add(at int64, l *event.Lesson) {
	if l.Routing == nil {
		return
	}
	if n := len(t.Periods); n == 0 || at-t.Periods[n-1].Start >= int64(time.Second) {
		t.Periods = append(t.Periods, triagePeriod{Start: at})
		for i := n - 2; i >= 0; i-- {
			if p := &t.Periods[i]; i+2 < len(t.Periods) && (t.Periods[i+2].Start-p.Start) < (at-p.Start)/periodsPerAge {
				p.TriageCounts = p.plus(t.Periods[i+1].TriageCounts)
				t.Periods = slices.Delete(t.Periods, i+1, i+2)
			}
		}
	}
	counts, latest := countsOf(l), &t.Periods[len(t.Periods)-1]
	t.Total, latest.TriageCounts = t.Total.plus(counts), latest.plus(counts)
}

// TriageCounts returns those of all messages, and of a span of time that ends with
// the latest. A span of zero is all time.
func (t *Trends) TriageCounts(span time.Duration) (total, recent TriageCounts) {
	if span == 0 {
		return t.triage.Total, t.triage.Total
	}
	for _, p := range t.triage.Periods {
		if p.Start > t.triage.Periods[len(t.triage.Periods)-1].Start-int64(span) {
			recent = recent.plus(p.TriageCounts)
		}
	}
	return t.triage.Total, recent
}
