package report

import (
	"fmt"
	"strings"

	"cadmas/core"
	"cadmas/internal/contract"
)

// Lift is the report on a namespace's routed group and its control group.
type Lift contract.Lift

const liftLegend = "Sessions were assigned at random: the routed ones got Cadmas's choices, and the control group kept the framework's. " +
	"Each session counts once. Brackets hold the range of the true difference. All of them hold together with 95% confidence, however often one looks."

// liftFigure is one figure of both groups. A rate is shown in percent, and its difference in points.
type liftFigure struct {
	name            string
	isRate          bool
	routed, control *float64
	difference      *core.Interval
}

// figures leaves out those that neither group has reported.
func (l Lift) figures() (known []liftFigure) {
	for _, f := range []liftFigure{
		{"success", true, l.Routed.Success, l.Control.Success, l.Success},
		{"success, as people rated it", true, l.Routed.HumanSuccess, l.Control.HumanSuccess, l.HumanSuccess},
		{"wrong turns", true, l.Routed.WrongTurns, l.Control.WrongTurns, l.WrongTurns},
		{"cost", false, l.Routed.Cost, l.Control.Cost, l.Cost},
		{"tokens", false, l.Routed.Tokens, l.Control.Tokens, l.Tokens},
		{"latency, ms", false, l.Routed.LatencyMS, l.Control.LatencyMS, l.LatencyMS},
		{"success, net of cost", true, nil, nil, l.Net},
	} {
		if f.routed != nil || f.control != nil || f.difference != nil {
			known = append(known, f)
		}
	}
	return known
}

func (f liftFigure) format(value float64) string {
	if f.isRate {
		return fixed(100*value, 1)
	}
	return significant(value)
}

func (f liftFigure) signed(value float64) string {
	if value > 0 {
		return "+" + f.format(value)
	}
	return f.format(value)
}

func (f liftFigure) row() []cell {
	meanUnit, differenceUnit := "", ""
	if f.isRate {
		meanUnit, differenceUnit = "%", " points"
	}
	row := []cell{{Text: f.name}, {}, {}, {Aside: "too few sessions"}}
	for i, mean := range []*float64{f.routed, f.control} {
		if mean != nil {
			row[1+i].Text = f.format(*mean) + meanUnit
		}
	}
	if d := f.difference; d != nil {
		row[3] = cell{f.signed(d.Difference) + differenceUnit, "[" + f.signed(d.Low) + ", " + f.signed(d.High) + "]"}
	}
	return row
}

func (l Lift) table() table {
	t := table{Head: []string{"", "routed", "control", "difference"}}
	t.add("sessions", l.Routed.Sessions, l.Control.Sessions, "")
	t.add("with a score", l.Routed.Scored, l.Control.Scored, "")
	for _, f := range l.figures() {
		t.Rows = append(t.Rows, f.row())
	}
	return t
}

func (l Lift) about() string {
	const minute = "2006-01-02 15:04"
	text := fmt.Sprintf("The figures run from %s to %s UTC.", l.Since.UTC().Format(minute), l.Until.UTC().Format(minute))
	if !l.Ended {
		text += fmt.Sprintf(" The share is now %.4g%%.", 100*l.Share)
	}
	switch {
	case l.Net != nil:
		text += fmt.Sprintf(" A success is taken to be worth a cost of %s.", significant(l.SuccessValue))
	case l.Cost != nil:
		text += " Cost does not count in the conclusion, since a success has no stated value."
	}
	return text
}

// document ends with the verdict in a terminal, so that it is the last line.
func (l Lift) document(terminal bool) document {
	d := document{Title: fmt.Sprintf("The lift in namespace %q", l.Namespace), Verdict: l.Summary, About: strings.Join(l.Warnings, " "), Legend: liftLegend}
	groups := section{Title: "The two groups", About: l.about(), Table: l.table(), Ranges: l.ranges()}
	if terminal {
		groups.Title, d.Verdict, d.Legend, d.closing = d.Title, "", "", plain(l.Summary)+"\n"
	}
	if sessions := l.Routed.Sessions + l.Control.Sessions; sessions > 0 {
		groups.Size = count(sessions, "session")
		d.Sections, d.closing = []section{groups}, "\n"+d.closing
	}
	return d
}

// ranges is a chart with a row for each interval: a line through Points, and a dot at the estimate.
type ranges struct {
	Title  string
	Height float64
	Ticks  []tick
	Rows   []series
}

// ranges draws the differences in rates, which share a scale. It is nil if there are none.
func (l Lift) ranges() *ranges {
	const namesWidth, rowHeight = 170, 32
	var rates []liftFigure
	ends := []float64{0}
	for _, f := range l.figures() {
		if f.isRate && f.difference != nil {
			rates, ends = append(rates, f), append(ends, 100*f.difference.Low, 100*f.difference.High)
		}
	}
	if rates == nil {
		return nil
	}
	x := linearAxis(ends, namesWidth, right)
	out := &ranges{Title: "Routed less control, in points", Height: float64(len(rates)+1) * rowHeight, Ticks: x.ticks()}
	for i, f := range rates {
		d, y := f.difference, top+float64(i+1)*rowHeight
		points := fmt.Sprint(x.at(100*d.Low), ",", y, " ", x.at(100*d.High), ",", y)
		out.Rows = append(out.Rows, series{Name: f.name, Class: class(0), Points: points, X: x.at(100 * d.Difference), Y: y})
	}
	return out
}
