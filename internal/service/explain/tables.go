package explain

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"cadmas/internal/contract"
)

// WriteDecision prints a decision with its candidates and its story.
func WriteDecision(out io.Writer, r contract.Record) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range [][2]string{
		{"Decision", r.ID},
		{"Made", fmt.Sprintf("%s, in namespace %s, by policy %s", r.Time.Local().Format(time.DateTime+" MST"), r.Namespace, r.Policy)},
		{"Task", oneLine(r.Text, 100)},
		{"From", r.From},
		{"Proposed", r.Proposed},
		{"Answer", fmt.Sprintf("%s (%s)", cmp.Or(r.Chosen(), "left to the framework"), r.Reason)},
		{"Trace", r.TraceID},
	} {
		if line[1] != "" {
			fmt.Fprintf(w, "%s\t%s\n", line[0], line[1])
		}
	}
	if len(r.Candidates) > 0 {
		fmt.Fprint(w, "\n  AGENT\tSUCCESS\tOUTCOMES\tCOST\tSCORE\n")
	}
	for _, c := range r.Candidates {
		mark, cost := " ", "-"
		if c.Agent == r.Chosen() {
			mark = ">"
		}
		if c.Cost != nil {
			cost = fmt.Sprintf("%.3g", *c.Cost)
		} else if c.Tokens != nil {
			cost = fmt.Sprintf("%.0f tokens", *c.Tokens)
		}
		fmt.Fprintf(w, "%s %s\t%s\t%d\t%s\t%.3f\n", mark, c.Agent, chance(c.Mean, c.StdDev), c.Observations, cost, c.Score)
	}
	if len(r.Candidates) > 0 && (r.Policy == "adaptive" || r.Policy == "cadmas") {
		fmt.Fprint(w, "\nOUTCOMES counts this context alone, and SUCCESS also borrows from related work.\n"+
			"SCORE is SUCCESS adjusted for its uncertainty and for cost.\n")
	}
	fmt.Fprintf(w, "\n%s\n", strings.Join(Sentences(r), "\n"))
	return w.Flush()
}

// WriteBeliefs prints beliefs by skill and context, the likeliest agent first.
func WriteBeliefs(out io.Writer, beliefs []contract.Belief) error {
	place := func(b contract.Belief) string { return b.Skill + "\t" + Context(b.Context) }
	slices.SortStableFunc(beliefs, func(a, b contract.Belief) int {
		return cmp.Or(strings.Compare(place(a), place(b)), cmp.Compare(b.Mean, a.Mean))
	})
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "SKILL\tCONTEXT\tAGENT\tSUCCESS\t\tOUTCOMES\n")
	for i, b := range beliefs {
		heading := place(b)
		if i > 0 && heading == place(beliefs[i-1]) {
			heading = "\t"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\n", heading, b.Agent, chance(b.Mean, b.StdDev), Bar(b.Mean), b.Observations)
	}
	return w.Flush()
}

// Bar draws a share from 0 to 1 in ten cells.
func Bar(share float64) string {
	full := min(max(int(math.Round(10*share)), 0), 10)
	return strings.Repeat("█", full) + strings.Repeat("·", 10-full)
}

func chance(mean, stddev float64) string { return fmt.Sprintf("%3.0f%% ± %.0f", 100*mean, 100*stddev) }

// oneLine keeps a user's text to one cell of a table, and cuts it short.
func oneLine(text string, most int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}
