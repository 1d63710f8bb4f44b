package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"cadmas/internal/lab/contexts"
)

// mostColumns is how many agents the table of success shows. The JSON has them all.
const mostColumns = 4

// Contexts is the report on one tagger, or on two.
type Contexts struct {
	contexts.Analysis
	Second *contexts.Analysis `json:"second,omitempty"`
	// Difference is the gain of the second tagger's contexts over the first's.
	Difference *contexts.Interval `json:"difference,omitempty"`
}

// WriteContexts writes the report for a terminal.
func WriteContexts(w io.Writer, r Contexts) error {
	var out strings.Builder
	writeAnalysis(&out, r.Analysis)
	if r.Second != nil {
		out.WriteString("\n")
		writeAnalysis(&out, *r.Second)
	}
	if d := r.Difference; d != nil {
		verdict := "The data does not show that either is better."
		if d.Low > 0 {
			verdict = r.Second.Tagger + " is better."
		} else if d.High < 0 {
			verdict = r.Tagger + " is better."
		}
		out.WriteString("\n")
		paragraph(&out, fmt.Sprintf("Choosing by the tags of %s gains %s over those of %s. %s", r.Second.Tagger, gain(d), r.Tagger, verdict))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func writeAnalysis(out *strings.Builder, a contexts.Analysis) {
	var skills []string
	for _, skill := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(a.Skills))), func(x, y string) int { return a.Skills[y] - a.Skills[x] }) {
		skills = append(skills, fmt.Sprint(skill, " ", a.Skills[skill]))
	}
	paragraph(out, fmt.Sprintf("%s: %s in %s, with %d untagged and %d in contexts of fewer than %d tasks, which are too small to learn from.",
		a.Tagger, count(a.Tasks, "task"), count(len(a.Contexts), "context"), a.Untagged, a.InSmall, contexts.Small))
	paragraph(out, "By skill: "+strings.Join(skills, ", ")+".")

	shown, agents := a.Contexts[:min(len(a.Contexts), mostContexts)], a.Agents[:min(len(a.Agents), mostColumns)]
	spread := table{Caption: "Tasks by context", Head: []string{"context", "tasks", "example"}}
	success := table{Caption: "Success % by context, with 95% intervals", Head: slices.Concat([]string{"context"}, agents)}
	if len(shown) < len(a.Contexts) {
		spread.Caption += fmt.Sprintf(" (the largest %d)", len(shown))
	}
	if len(agents) < len(a.Agents) {
		success.Caption += fmt.Sprintf(" (the best %d of %d agents)", len(agents), len(a.Agents))
	}
	if a.Gain != nil {
		success.Head = append(success.Head, "best")
	}
	for _, c := range shown {
		row := []any{c.Skill + " " + c.Context}
		spread.add(row[0], c.Tasks, cmp.Or(c.Examples...))
		for _, agent := range agents {
			var rate cell
			if s, ran := c.Success[agent]; ran {
				rate = cell{fixed(s.Estimate, 0), "[" + fixed(s.Low, 0) + ", " + fixed(s.High, 0) + "]"}
			}
			row = append(row, rate)
		}
		success.add(append(row, c.Best)...)
	}
	spread.write(out)
	if len(agents) > 0 {
		success.write(out)
	}
	out.WriteString("\n")
	for _, c := range a.Contexts {
		if c.Displaces != "" {
			paragraph(out, fmt.Sprintf("The best agent changes in %s %s, from %s to %s.", c.Skill, c.Context, c.Displaces, c.Best))
		}
	}
	if a.Gain != nil {
		paragraph(out, fmt.Sprintf("Cross-validated on the %s that every agent ran, choosing by skill gains %s over one agent for all, and choosing by context gains %s over choosing by skill alone.",
			count(a.Compared, "task"), gain(a.SkillGain), gain(a.Gain)))
	}
	paragraph(out, conclusions[a.Conclusion])
}

func gain(i *contexts.Interval) string {
	return fmt.Sprintf("%s points [%s, %s]", fixed(i.Estimate, 1), fixed(i.Low, 1), fixed(i.High, 1))
}

var conclusions = map[contexts.Conclusion]string{
	contexts.Help:      "These contexts help.",
	contexts.DoNotHelp: "These contexts do not help.",
	contexts.TooLittle: "There is too little data to tell whether these contexts help.",
	contexts.NoScores:  "Whether these contexts help cannot be known without scores.",
	contexts.Unknowable: "The agents did not run the same tasks, so a higher success may only mean easier ones. How the others would have done, " +
		"and so whether these contexts help, cannot be known. Have every agent run a sample of the tasks, and check that file.",
}
