package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cadmas/internal/lab/episode"
)

var headings = map[episode.Metric]string{
	episode.Success: "success %", episode.Regret: "regret, points", episode.Misroutes: "misroutes %",
	episode.Calibration: "calibration error, points", episode.Cost: "cost a task", episode.Divergence: "divergence, points",
	episode.Attempts: "attempts a task",
}

func format(metric episode.Metric, value float64) string {
	switch metric {
	case episode.Cost:
		return significant(value)
	case episode.Attempts:
		return fixed(value, 2)
	case episode.Regret:
		return fixed(100*value, 2)
	}
	return fixed(100*value, 1)
}

func figure(metric episode.Metric, e *Estimate) cell {
	return cellOf(e, func(v float64) string { return format(metric, v) })
}

func ratio(e *Estimate) cell { return cellOf(e, func(v float64) string { return fixed(v, 2) }) }

func percent(part, whole float64) cell {
	if whole == 0 {
		return cell{}
	}
	return cell{Text: fixed(100*part/whole, 1)}
}

func (r Report) document(terminal bool) document {
	d := document{Title: r.Title, About: r.About, Legend: r.legend()}
	for _, c := range r.Cases {
		d.Sections = append(d.Sections, c.section(terminal))
	}
	if r.Overall != nil {
		// It goes where the reader looks first.
		overall := []section{{Title: "Overall", Size: count(len(r.Cases), "case"), About: r.Overall.worst(), Table: r.Overall.table()}}
		if terminal {
			d.Sections = append(d.Sections, overall...)
		} else {
			d.Sections = append(overall, d.Sections...)
		}
	}
	if s := r.Sidecar; s != nil {
		where := "--url " + quoted(s.URL) + " --namespace " + quoted(s.Namespace)
		d.closing = fmt.Sprintf("\nThe sidecar keeps these decisions; --json lists their ids. To see the last, and what was learned:\n"+
			"  sidecar explain %s %s\n  sidecar beliefs %[2]s\n", quoted(s.Decisions[len(s.Decisions)-1].ID), where)
	}
	return d
}

var shellWord = regexp.MustCompile(`^[\w./:-]+$`)

// quoted makes one word of a shell command.
func quoted(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(plain(text), "'", `'\''`) + "'"
}

// section leaves out some intervals and details if it must be brief.
func (c Case) section(brief bool) section {
	s := section{
		Title: c.Name, Size: count(c.Tasks, "task") + ", " + count(c.Team, "agent") + ", " + count(c.Seeds, "seed"),
		About: strings.TrimSpace(c.About + " " + c.escalation()), Table: c.comparison(brief), Charts: []chart{c.regretChart()},
	}
	costed, detailed := c.Best.Figures[episode.Cost] != nil, !brief || len(c.Policies) == 1
	if costed {
		s.Charts = append(s.Charts, c.frontierChart())
	}
	if len(c.Singles) > 0 && (detailed || costed) {
		s.Details = append(s.Details, c.byAgent())
	}
	if len(c.Singles) > 0 && detailed {
		s.Details = append(s.Details, c.byContext())
	}
	return s
}

// comparison has a row for each way of routing. If brief, only the case's measure has intervals.
func (c Case) comparison(brief bool) table {
	t := table{Head: []string{"policy"}}
	rows := c.rows()
	add := func(heading string, of func(Row) cell) {
		if slices.ContainsFunc(rows, func(r Row) bool { return of(r) != cell{} }) {
			t.Head = append(t.Head, heading)
			for i, r := range rows {
				t.Rows[i] = append(t.Rows[i], of(r))
			}
		}
	}
	for _, r := range rows {
		t.add(r.Name)
	}
	for _, metric := range episode.Metrics {
		add(headings[metric], func(r Row) cell {
			value := figure(metric, r.Figures[metric])
			if brief && metric != c.Measure {
				value.Aside = ""
			}
			return value
		})
		if metric != c.Measure {
			continue
		}
		add("published", func(r Row) cell {
			if r.Published == nil {
				return cell{}
			}
			return cell{Text: format(metric, *r.Published)}
		})
		if c.Seeds > 1 {
			add(string(metric)+" vs "+c.Policies[0].Name, func(r Row) cell { return figure(metric, r.Differences[metric]) })
		}
	}
	return t
}

// escalation says what the first policy's attempts gained, beside the best fixed order's.
func (c Case) escalation() string {
	if c.BestOrder == nil {
		return ""
	}
	against := func(r Row) string {
		text := fmt.Sprintf("%+.1f points", 100*(r.mean(episode.Success)-c.Best.mean(episode.Success)))
		if cost := c.Best.mean(episode.Cost); cost > 0 {
			text += fmt.Sprintf(" at %.2f of the cost", r.mean(episode.Cost)/cost)
		}
		return text
	}
	order := ""
	if c.BestOrder.Order != nil {
		order = " (" + strings.Join(c.BestOrder.Order, ", then ") + ")"
	}
	return fmt.Sprintf("Against the best single agent, %s has %s. The best fixed order in hindsight%s has %s.",
		c.Policies[0].Name, against(c.Policies[0]), order, against(*c.BestOrder))
}

// byAgent sets the work that the first policy gave each agent beside how it would do alone.
func (c Case) byAgent() table {
	policy := c.Policies[0]
	t := table{Caption: "Work by agent, under " + policy.Name, Head: []string{"agent", "share %", "success %", "success alone %"}}
	if c.BestOrder != nil {
		t.Caption = "Answers that stood, by agent, under " + policy.Name
	}
	if c.Best.Figures[episode.Cost] != nil {
		t.Head = append(t.Head, "cost a task alone")
	}
	given, all := sumBy(policy.Work, func(w Work) string { return w.Agent })
	for _, single := range c.Singles {
		w := given[single.Name]
		t.add(single.Name, percent(w.Tasks, all), percent(w.Successes, w.Tasks), percent(single.mean(episode.Success), 1), significant(single.mean(episode.Cost)))
	}
	return t
}

// mostContexts and mostAgents keep the table of contexts readable. The JSON has them all.
const (
	mostContexts = 20
	mostAgents   = 2
)

func (c Case) byContext() table {
	policy := c.Policies[0]
	t := table{Caption: "Work by context, under " + policy.Name, Head: []string{"context", "share %", "success %", "most went to"}}
	given, all := sumBy(policy.Work, func(w Work) string { return w.Context })
	contexts := slices.SortedFunc(maps.Keys(given), func(a, b string) int {
		return cmp.Or(cmp.Compare(given[b].Tasks, given[a].Tasks), cmp.Compare(a, b))
	})
	if len(contexts) > mostContexts {
		t.Caption += fmt.Sprintf(" (the largest %d of %d)", mostContexts, len(contexts))
		contexts = contexts[:mostContexts]
	}
	busiest := slices.Clone(policy.Work)
	slices.SortStableFunc(busiest, func(a, b Work) int { return cmp.Compare(b.Tasks, a.Tasks) })
	for _, context := range contexts {
		sum := given[context]
		var agents []string
		for _, w := range busiest {
			if w.Context == context && len(agents) < mostAgents {
				agents = append(agents, fmt.Sprintf("%s %.0f%%", w.Agent, 100*w.Tasks/sum.Tasks))
			}
		}
		t.add(context, percent(sum.Tasks, all), percent(sum.Successes, sum.Tasks), strings.Join(agents, ", "))
	}
	return t
}

func sumBy(work []Work, key func(Work) string) (sums map[string]Work, tasks float64) {
	sums = map[string]Work{}
	for _, w := range work {
		sum := sums[key(w)]
		sums[key(w)] = Work{Tasks: sum.Tasks + w.Tasks, Successes: sum.Successes + w.Successes}
		tasks += w.Tasks
	}
	return sums, tasks
}

func (o Overall) table() table {
	first := o.Policies[0].Name
	t := table{Head: []string{"policy", "summed regret, points"}}
	if len(o.Policies) > 1 {
		t.Head = append(t.Head, "ratio, "+first+" to it", "geometric mean of the cases' ratios")
	}
	for _, p := range o.Policies {
		t.add(p.Name, figure(episode.Regret, p.Regret), ratio(p.Ratio), ratio(p.GeometricRatio))
	}
	return t
}

func (o Overall) worst() string {
	if o.Worst == nil {
		return ""
	}
	return fmt.Sprintf("At its worst, in %s, %s has %.2f times the regret of %s.", o.Worst.Case, o.Policies[0].Name, o.Worst.Ratio.Mean, o.Worst.Policy)
}

// legend says how to read the figures.
func (r Report) legend() string {
	text := "Recorded outcomes. Regret is the success, in percentage points, lost to the team's best single agent in hindsight."
	if r.Simulated {
		text = "Simulated agents. Regret is the success, in percentage points, lost to an oracle that knows every rate."
	}
	if slices.ContainsFunc(r.Cases, func(c Case) bool { return c.Seeds > 1 }) {
		text += " Brackets hold 95% bootstrap intervals over seeds; differences and ratios are paired."
	}
	return text
}
