package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"cadmas/internal/lab/audit"
)

// Audit is the report of an audit. Its tables show the commonest wrong turns, and its JSON all of them.
type Audit struct{ audit.Result }

const auditPairs, auditExamples = 10, 2

// JSON writes the report for a program.
func (r Audit) JSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// Text writes the report for a terminal.
func (r Audit) Text(w io.Writer) error {
	var out strings.Builder
	paragraph(&out, r.verdict())
	for _, s := range r.sections() {
		out.WriteString("\n" + s.Title + "\n")
		if paragraph(&out, s.About); s.Table.Rows != nil {
			s.Table.write(&out)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// HTML writes the report as one page that loads nothing and runs no script.
func (r Audit) HTML(w io.Writer) error {
	return page.Execute(w, map[string]any{"Title": "Audit", "Verdict": r.verdict(), "Legend": "", "Sections": r.sections()})
}

func (r Audit) verdict() string {
	found := fmt.Sprintf("%s in %s with %s.", count(len(r.WrongTurns), "wrong turn"), count(r.Conversations, "conversation"), count(r.Messages, "message"))
	if len(r.Possible) > 0 {
		found += fmt.Sprintf(" Possible ones, which --json lists: %d.", len(r.Possible))
	}
	return found
}

func (r Audit) sections() (sections []section) {
	pairs, examples := r.tables()
	if len(r.WrongTurns) > 0 {
		sections = append(sections, section{Title: "The commonest wrong turns", Table: pairs}, section{Title: "Examples", Table: examples})
	}
	saved := section{Title: "What learned triage would have saved", About: "Nothing yet. It needs the text of several requests for each agent."}
	if t := r.Triage; t.Skipped.Steps+t.Prevented+t.Caused > 0 {
		saved.About = fmt.Sprintf("Of %s whose right agent is clear, it would have routed %d with no model call%s. "+
			"It would have prevented %d of their %s, and caused %d. Each conversation was tried on a model that had learned from others.",
			count(t.Messages, "message"), t.Skipped.Steps, strings.TrimSuffix(", saving "+spent(t.Skipped), ", saving "), t.Prevented, count(t.Wrong, "wrong turn"), t.Caused)
	}
	sections = append(sections, saved)
	for _, note := range r.Traces.Notes {
		sections = append(sections, section{Title: fmt.Sprintf("About %s, such as %s", count(note.Traces, "trace"), note.TraceID), About: note.Detail})
	}
	if r.Traces.Rejected > 0 {
		sections = append(sections, section{Title: "Skipped " + count(r.Traces.Rejected, "span"), About: "Their ids are invalid, or their traces too long."})
	}
	return sections
}

func (r Audit) tables() (pairs, examples table) {
	pairs.Head, examples.Head = []string{"from", "went to", "belonged with", "times", "wasted"}, []string{"session", "went to", "belonged with", "message"}
	var groups [][]audit.WrongTurn
	index := map[[3]string]int{}
	for _, w := range r.WrongTurns {
		key := [3]string{w.From, w.Agent, w.BetterAgent}
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], w)
	}
	slices.SortStableFunc(groups, func(a, b []audit.WrongTurn) int { return len(b) - len(a) })
	for _, group := range groups[:min(len(groups), auditPairs)] {
		var wasted audit.Usage
		for i, w := range group {
			if wasted.Add(w.Wasted); i < auditExamples {
				examples.Rows = append(examples.Rows, []cell{{Text: w.Session}, {Text: w.Agent}, {Text: w.BetterAgent}, {Text: excerpt(w.Text)}})
			}
		}
		w, total := group[0], strings.TrimSuffix(count(wasted.Steps, "step")+", "+spent(wasted), ", ")
		pairs.Rows = append(pairs.Rows, []cell{{Text: w.From}, {Text: w.Agent}, {Text: w.BetterAgent}, {Text: fmt.Sprint(len(group))}, {Text: total}})
	}
	return pairs, examples
}

func excerpt(text string) string {
	if short := fmt.Sprintf("%.70s", text); short != text {
		return short + "…"
	}
	return cmp.Or(text, "(no text)")
}

func spent(u audit.Usage) string {
	var parts []string
	if u.Tokens > 0 {
		parts = append(parts, fixed(u.Tokens, 0)+" tokens")
	}
	if u.Cost > 0 {
		parts = append(parts, "a cost of "+significant(u.Cost))
	}
	if u.LatencyMS > 0 {
		parts = append(parts, significant(u.LatencyMS/1000)+" s")
	}
	return strings.Join(parts, ", ")
}
