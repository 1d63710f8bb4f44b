package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"cadmas/internal/lab/triage"
)

// Triage is the report of a replay of requests and their resolvers.
type Triage struct {
	Title string       `json:"title"`
	Cases []TriageCase `json:"cases"`
}

// TriageCase is one log with one triage.
type TriageCase struct {
	Name     string         `json:"name"`
	Triage   string         `json:"triage"`
	About    string         `json:"about,omitempty"`
	Messages int            `json:"messages"`
	Seeds    int            `json:"seeds"`
	Routers  []TriageRouter `json:"routers"`
}

// TriageRouter is how one router did.
type TriageRouter struct {
	Name string `json:"name"`
	// Stages holds the first messages, the last and all, and Curve equal parts in order.
	Stages []Stretch `json:"stages"`
	Curve  []Stretch `json:"curve"`
}

// Stretch holds shares of the messages from First to Last, counted from 1. A
// share of no messages is missing.
type Stretch struct {
	First int `json:"first"`
	Last  int `json:"last"`
	// TriageWrong, Wrong and Saved are shares of the messages that have a resolver.
	TriageWrong *Estimate `json:"triage_wrong,omitempty"`
	Wrong       *Estimate `json:"wrong,omitempty"`
	Saved       *Estimate `json:"saved_calls,omitempty"`
	// UnresolvedSaved is the share of the others that was routed without a call.
	UnresolvedSaved *Estimate `json:"unresolved_without_call,omitempty"`
	// FollowUpsLeft is the share of follow-ups that went to another agent than their own.
	FollowUpsLeft *Estimate `json:"follow_ups_left,omitempty"`
}

const (
	firstStage, lastStage = 300, 500
	// A curve has at most curveParts parts, of at least partMessages where it can.
	curveParts, partMessages = 14, 50

	triageLegend = "The router starts with no knowledge, and learns each message's resolver after routing it. " +
		"Wrong is the share that first went to another agent, and no call the share that needed no triage call. " +
		"Both leave out the messages that nobody resolved. With several seeds, brackets hold 95% intervals."
)

// NewTriage sums up comparisons.
func NewTriage(comparisons []triage.Comparison) Triage {
	r := Triage{Title: "Replay of triage"}
	for _, c := range comparisons {
		n := c.Set.Len()
		out := TriageCase{Name: c.Set.Name, Triage: c.Set.Triage, About: strings.Join(c.Set.Notes, " "), Messages: n, Seeds: len(c.Routers[0].Episodes)}
		for _, result := range c.Routers {
			router := TriageRouter{Name: result.Name}
			if first, last := min(firstStage, n/3), min(lastStage, n/3); first >= partMessages {
				router.Stages = []Stretch{stretchOf(result.Episodes, 0, first), stretchOf(result.Episodes, n-last, n)}
			}
			router.Stages = append(router.Stages, stretchOf(result.Episodes, 0, n))
			parts := max(1, min(curveParts, n/partMessages))
			for i := range parts {
				router.Curve = append(router.Curve, stretchOf(result.Episodes, i*n/parts, (i+1)*n/parts))
			}
			out.Routers = append(out.Routers, router)
		}
		r.Cases = append(r.Cases, out)
	}
	return r
}

func stretchOf(episodes [][]triage.Turn, start, end int) Stretch {
	var triageWrong, wrong, saved, unresolvedSaved, left [][2]int
	for _, turns := range episodes {
		t := triage.Count(turns[start:end])
		triageWrong = append(triageWrong, [2]int{t.TriageWrong, t.Resolved})
		wrong = append(wrong, [2]int{t.Wrong, t.Resolved})
		saved = append(saved, [2]int{t.Saved, t.Resolved})
		unresolvedSaved = append(unresolvedSaved, [2]int{t.UnresolvedSaved, t.Unresolved})
		left = append(left, [2]int{t.FollowUpsLeft, t.FollowUps})
	}
	return Stretch{
		First: start + 1, Last: end, TriageWrong: shareOf(triageWrong...), Wrong: shareOf(wrong...), Saved: shareOf(saved...),
		UnresolvedSaved: shareOf(unresolvedSaved...), FollowUpsLeft: shareOf(left...),
	}
}

// shareOf returns the mean of some parts over their wholes, or nil if every whole is 0.
func shareOf(fractions ...[2]int) *Estimate {
	var values []float64
	for _, f := range fractions {
		if f[1] > 0 {
			values = append(values, float64(f[0])/float64(f[1]))
		}
	}
	if values == nil {
		return nil
	}
	return meanOf(values).estimate()
}

func (s Stretch) span() string { return fmt.Sprintf("%d to %d", s.First, s.Last) }

func (r Triage) document(terminal bool) document {
	d := document{Title: r.Title, Verdict: r.Cases[0].verdict(), Legend: triageLegend}
	for _, c := range r.Cases {
		s := section{
			Title: fmt.Sprintf("%s, triage %q", c.Name, c.Triage), Size: count(c.Messages, "message") + ", " + count(c.Seeds, "episode"),
			About: c.About, Table: c.table(),
		}
		switch wrong, saved := c.curves(); {
		case len(c.Routers[0].Curve) < 2:
		case terminal:
			s.Details = []table{sparklines(wrong, saved)}
		default:
			s.Charts = []chart{c.chart("Wrong first turns", wrong), c.chart("Triage calls saved", saved)}
		}
		d.Sections = append(d.Sections, s)
	}
	return d
}

// verdict sums up how the sidecar did once it had learned.
func (c TriageCase) verdict() string {
	stages := c.Routers[0].Stages
	s := stages[max(len(stages)-2, 0)]
	if s.Wrong == nil {
		return ""
	}
	return fmt.Sprintf("In messages %d to %d of %s, the triage %q alone got %s%% wrong. With the sidecar it would have been %s%%, and %s%% would have needed no triage call.",
		s.First, s.Last, c.Name, c.Triage, fixed(100*s.TriageWrong.Mean, 1), fixed(100*s.Wrong.Mean, 1), fixed(100*s.Saved.Mean, 0))
}

func (c TriageCase) table() table {
	t := table{Head: []string{"messages", "router", "triage alone wrong %", "wrong %", "no call %"}}
	stages := c.Routers[0].Stages
	if stages[len(stages)-1].UnresolvedSaved != nil {
		t.Head = append(t.Head, "unresolved, no call %")
	}
	for i := range stages {
		for _, router := range c.Routers {
			s := router.Stages[i]
			t.add(s.span(), router.Name, s.TriageWrong, s.Wrong, s.Saved, s.UnresolvedSaved)
		}
	}
	return t
}

// curves holds a percentage for each part of the messages.
func (c TriageCase) curves() (wrong, saved []curve) {
	of := func(name, class string, parts []Stretch, pick func(Stretch) *Estimate) curve {
		out := curve{name, class, slices.Repeat([]float64{math.NaN()}, len(parts))}
		for i, part := range parts {
			if e := pick(part); e != nil {
				out.values[i] = 100 * e.Mean
			}
		}
		return out
	}
	wrong = []curve{of("triage alone", "benchmark again", c.Routers[0].Curve, func(s Stretch) *Estimate { return s.TriageWrong })}
	for i, router := range c.Routers {
		wrong = append(wrong, of(router.Name, class(i), router.Curve, func(s Stretch) *Estimate { return s.Wrong }))
		saved = append(saved, of(router.Name, class(i), router.Curve, func(s Stretch) *Estimate { return s.Saved }))
	}
	return wrong, saved
}

func sparklines(wrong, saved []curve) table {
	t := table{Caption: "As messages arrive", Head: []string{"", "", "first to last", "a full bar"}}
	add := func(what string, curves []curve, top float64) {
		bars := []rune("▁▂▃▄▅▆▇█")
		for _, curve := range curves {
			var line []rune
			for _, value := range curve.values {
				bar := ' '
				if !math.IsNaN(value) {
					bar = bars[int(math.Round(value/top*float64(len(bars)-1)))]
				}
				line = append(line, bar, bar)
			}
			t.add(what, curve.name, string(line), fixed(top, 0)+"%")
		}
	}
	highest := 1.0 // so that the scale is never empty
	for _, curve := range wrong {
		for _, value := range curve.values {
			if value > highest {
				highest = value
			}
		}
	}
	add("wrong", wrong, highest)
	add("no call", saved, 100)
	return t
}

func (c TriageCase) chart(title string, curves []curve) chart {
	var middles []float64
	for _, part := range c.Routers[0].Curve {
		middles = append(middles, float64(part.First+part.Last)/2)
	}
	return chart{Title: title, XLabel: "messages routed", YLabel: "% of messages"}.withLines(middles, c.Messages, curves)
}
