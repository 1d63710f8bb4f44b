package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/lab/episode"
)

// The plotting area, in the units of the SVG in page.html.
const (
	left, right = 52.0, 500.0
	top, bottom = 16.0, 262.0
)

type chart struct {
	Title, XLabel, YLabel string
	XTicks, YTicks        []tick
	Series                []series
	// Frontier joins the points that no other beats on both axes.
	Frontier string
}

type tick struct {
	At    float64
	Label string
}

// series is a line through Points or, without any, a dot at X and Y.
type series struct {
	Name, Tip, Class string
	Points           string
	X, Y             float64
	// Number labels a single agent, whose name would overlap its neighbours'.
	Number int
}

// axis maps values to positions.
type axis struct {
	low, high, from, to float64
	log                 bool
	marks               []float64
}

func linearAxis(values []float64, from, to float64) axis {
	low, high := slices.Min(values), slices.Max(values)
	if high-low < 1e-12 {
		high = low + 1
	}
	rough := (high - low) / 5
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	first, last := math.Floor(low/step+1e-9), math.Ceil(high/step-1e-9)
	a := axis{low: first * step, high: last * step, from: from, to: to}
	for i := range int(last-first) + 1 {
		a.marks = append(a.marks, (first+float64(i))*step)
	}
	return a
}

// costAxis is logarithmic if the costs span over a decade, as models' prices do.
func costAxis(values []float64) axis {
	low, high := slices.Min(values), slices.Max(values)
	if low <= 0 || high < 10*low {
		return linearAxis(append([]float64{0}, values...), left, right)
	}
	a := axis{low: math.Floor(math.Log10(low)), high: math.Ceil(math.Log10(high)), from: left, to: right, log: true}
	for power := a.low; power <= a.high; power++ {
		a.marks = append(a.marks, math.Pow(10, power))
	}
	return a
}

func (a axis) at(value float64) float64 {
	if a.log {
		value = math.Log10(value)
	}
	return math.Round(10*(a.from+(a.to-a.from)*(value-a.low)/(a.high-a.low))) / 10
}

func (a axis) ticks() []tick {
	var all []tick
	for _, mark := range a.marks {
		all = append(all, tick{a.at(mark), significant(mark)})
	}
	return all
}

// class picks a style of page.html: eight colours, and then the same again, dashed.
func class(policy int) string {
	return fmt.Sprint("c", policy%8, strings.Repeat(" again", min(policy/8, 1)))
}

// curve is a line of a chart. A value that is NaN is missing.
type curve struct {
	name, class string
	values      []float64
}

// withLines draws curves that have a value at each of xs, on an axis from 0 to end.
func (c chart) withLines(xs []float64, end int, curves []curve) chart {
	values := []float64{0}
	for _, curve := range curves {
		values = append(values, curve.values...)
	}
	x, y := linearAxis([]float64{0, float64(end)}, left, right), linearAxis(slices.DeleteFunc(values, math.IsNaN), bottom, top)
	c.XTicks, c.YTicks = x.ticks(), y.ticks()
	for _, curve := range curves {
		var points []string
		for i, value := range curve.values {
			if !math.IsNaN(value) {
				points = append(points, fmt.Sprint(x.at(xs[i]), ",", y.at(value)))
			}
		}
		c.Series = append(c.Series, series{Name: curve.name, Tip: curve.name, Class: curve.class, Points: strings.Join(points, " ")})
	}
	return c
}

// regretChart leaves out the random pick, whose line would flatten the others.
func (c Case) regretChart() chart {
	var curves []curve
	for i, r := range append(slices.Clone(c.Policies), c.Best) {
		curves = append(curves, curve{r.Name, class(i), append([]float64{0}, r.Curve...)})
	}
	curves[len(c.Policies)].class = "benchmark again"
	tasks := floats.Span(make([]float64, 1+len(c.Best.Curve)), 0, float64(c.Tasks))
	return chart{Title: "Cumulative regret", XLabel: "tasks routed", YLabel: "successes lost"}.withLines(tasks, c.Tasks, curves)
}

func (c Case) frontierChart() chart {
	rows := append(slices.Clone(c.Policies), c.Singles...)
	if len(c.Singles) == 0 {
		rows = append(rows, c.Best)
	}
	if c.BestOrder != nil {
		rows = append(rows, *c.BestOrder)
	}
	var costs, successes []float64
	for _, r := range rows {
		costs, successes = append(costs, r.mean(episode.Cost)), append(successes, 100*r.mean(episode.Success))
	}
	x, y := costAxis(costs), linearAxis(successes, bottom, top)
	out := chart{Title: "Cost and quality", XLabel: headings[episode.Cost], YLabel: headings[episode.Success], XTicks: x.ticks(), YTicks: y.ticks()}
	for i, r := range rows {
		s := series{Name: r.Name, Class: class(i), X: x.at(costs[i]), Y: y.at(successes[i])}
		if i >= len(c.Policies) {
			s.Class, s.Number = "benchmark", i+1-len(c.Policies)
		}
		s.Tip = fmt.Sprintf("%s: %.1f%% at %s a task", r.Name, successes[i], significant(costs[i]))
		out.Series = append(out.Series, s)
	}
	best := math.Inf(1)
	for _, s := range slices.SortedFunc(slices.Values(out.Series), func(a, b series) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) }) {
		if s.Y < best { // up is towards 0
			best = s.Y
			out.Frontier += fmt.Sprint(s.X, ",", s.Y, " ")
		}
	}
	return out
}
