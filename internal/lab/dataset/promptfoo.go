package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cadmas/internal/spelling"
)

// promptfoo exports a test's variables, and then a group of columns for each
// provider and prompt. The first of a group holds the output. The result either
// starts that cell, or has a Status column of its own.
var (
	providerHeading = regexp.MustCompile(`^\s*\[([^\]\n]+)\] +\S`)
	resultPrefix    = regexp.MustCompile(`^\[(PASS|FAIL|ERROR)\]`)
)

func isPromptfooHeader(cells []string) bool {
	at := slices.IndexFunc(cells, providerHeading.MatchString)
	return at > 0 || (at == 0 && slices.ContainsFunc(cells[1:], func(heading string) bool {
		return providerHeading.MatchString(heading) || spelling.Key(heading) == "grader_reason"
	}))
}

// promptfooGroup is the columns of one provider and prompt.
type promptfooGroup struct {
	agent string
	// status is -1 if the result starts the output.
	output, status int
}

func (g promptfooGroup) result(r row) string {
	if g.status >= 0 {
		return r.cell(g.status)
	}
	if m := resultPrefix.FindStringSubmatch(r.cell(g.output)); m != nil {
		return m[1]
	}
	return r.cell(g.output)
}

func (t *table) promptfooGroups() (groups []promptfooGroup) {
	headings := t.header.cells
	for i, heading := range headings {
		provider, last := providerHeading.FindStringSubmatch(heading), len(groups)-1
		switch {
		case provider != nil:
			groups = append(groups, promptfooGroup{provider[1], i, -1})
		case last >= 0 && spelling.Key(heading) == "status":
			groups[last].status = i
		case columnOf(heading).role == other && spelling.Key(heading) != "grader_reason" && t.mostlyResults(i):
			groups = append(groups, promptfooGroup{strings.TrimSpace(heading), i, -1})
		}
	}
	if !slices.ContainsFunc(groups, func(g promptfooGroup) bool { return g.status >= 0 || t.mostlyResults(g.output) }) {
		return nil
	}
	prompts, seen := map[string]int{}, map[string]int{}
	for _, g := range groups {
		prompts[g.agent]++
	}
	for i, g := range groups {
		if seen[g.agent]++; prompts[g.agent] > 1 {
			groups[i].agent = fmt.Sprintf("%s prompt %d", g.agent, seen[g.agent])
		}
	}
	return groups
}

// mostlyResults reports whether most filled cells of a column start with a result.
func (t *table) mostlyResults(at int) bool {
	lead := 0
	for _, r := range t.rows {
		if cell := r.cell(at); resultPrefix.MatchString(cell) {
			lead++
		} else if cell != "" {
			lead--
		}
	}
	return lead > 0
}

// convertPromptfoo rewrites a promptfoo export as a wide sheet, and leaves any
// other table as it is.
func (t *table) convertPromptfoo() {
	if t.exact || indexOf(namedColumns(t.header.cells), agent) >= 0 && !isPromptfooHeader(t.header.cells) {
		return
	}
	groups := t.promptfooGroups()
	if groups == nil {
		return
	}
	header, texts := t.promptfooVariables(groups[0].output)
	variables := len(header) - 1
	var agents []string
	for _, g := range groups {
		header, agents = append(header, "score."+g.agent), append(agents, g.agent)
	}
	errored := 0
	for i, r := range t.rows {
		cells := make([]string, variables, len(header))
		copy(cells, r.cells)
		var parts []string
		for _, at := range texts {
			if parts = append(parts, r.cell(at)); at < variables {
				cells[at] = ""
			}
		}
		cells = append(cells, strings.TrimSpace(strings.Join(parts, "\n")))
		for _, g := range groups {
			result := g.result(r)
			if result == "ERROR" {
				result, errored = "", errored+1
			}
			cells = append(cells, result)
		}
		t.rows[i].cells = cells
	}
	t.header.cells, t.exact = header, true
	t.note("Read it as a promptfoo export, with PASS as 1 and FAIL as 0, and these agents: %s.", quoted(agents))
	if errored > 0 {
		t.note("Left out the results that are an ERROR, since they say nothing about the answer: %d.", errored)
	}
}

// promptfooVariables returns new headings for the first n columns and for the
// text after them, and the columns that make up the text.
func (t *table) promptfooVariables(n int) (header []string, texts []int) {
	columns := namedColumns(t.header.cells[:n])
	named := indexOf(columns, text)
	var sources []string
	if moved := indexOf(namedColumns(t.header.cells), text); named < 0 && moved >= 0 {
		named, texts = moved, []int{moved}
	}
	for i, c := range columns {
		heading := c.heading
		if c.role == text || c.role >= agent {
			heading = "metadata." + heading
			if i == named || (named < 0 && (spelling.Key(c.heading) != "description" || n == 1)) {
				heading, texts, sources = "", append(texts, i), append(sources, c.heading)
			}
		}
		header = append(header, heading)
	}
	if named < 0 && sources != nil {
		t.note("Made each task's text of these variables: %s.", quoted(sources))
	}
	return append(header, "text"), texts
}
