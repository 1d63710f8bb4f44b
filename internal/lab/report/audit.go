package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cadmas/internal/lab/audit"
)

// Audit is the report of an audit. Its tables show the commonest wrong turns, and its JSON all of them.
type Audit struct{ audit.Result }

const auditPairs, auditExamples = 10, 2

func (r Audit) document(bool) document {
	verdict := fmt.Sprintf("%s in %s with %s.", count(len(r.WrongTurns), "wrong turn"), count(r.Conversations, "conversation"), count(r.Messages, "message"))
	var sections []section
	if len(r.WrongTurns) > 0 {
		pairs, examples := auditTables(r.WrongTurns, "belonged with")
		sections = append(sections, section{Title: "The commonest wrong turns", Table: pairs}, section{Title: "Examples", Table: examples})
	}
	if len(r.Possible) > 0 {
		verdict += fmt.Sprintf(" It also found %s.", count(len(r.Possible), "possible one"))
		pairs, examples := auditTables(r.Possible, "perhaps for")
		sections = append(sections,
			section{Title: "The commonest possible wrong turns", About: "The steps alone do not settle these, so judge them by their messages.", Table: pairs},
			section{Title: "Examples of possible ones", Table: examples})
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
	return document{Title: "Audit", Verdict: verdict, Sections: sections}
}

// auditTables groups wrong turns by their agents. better heads the column of the agent that should have had the request.
func auditTables(turns []audit.WrongTurn, better string) (pairs, examples table) {
	pairs.Head, examples.Head = []string{"from", "went to", better, "times", "wasted"}, []string{"session", "went to", better, "message"}
	var groups [][]audit.WrongTurn
	index := map[[3]string]int{}
	for _, w := range turns {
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
				examples.add(w.Session, w.Agent, w.BetterAgent, excerpt(w.Text))
			}
		}
		w := group[0]
		pairs.add(w.From, w.Agent, w.BetterAgent, len(group), strings.TrimSuffix(count(wasted.Steps, "step")+", "+spent(wasted), ", "))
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
