package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cadmas/internal/spelling"
)

// role is what a column of a sheet holds.
type role int

const (
	unnamed role = iota
	id
	text
	skill
	expected
	label
	metadata
	agent
	score
	cost
	verdict
	// other is a heading of the user's own: an agent's name, or metadata.
	other
)

type column struct {
	heading string
	role    role
	// name is that of the label, the metadata field or, in a wide sheet, the agent.
	name string
}

var (
	headings = map[string]role{
		"": unnamed, "id": id, "text": text, "task_text": text, "task": text, "prompt": text, "question": text,
		"skill": skill, "expected": expected, "difficulty": label, "dependency": label, "tool_use": label,
		"agent": agent, "score": score, "cost": cost,
	}
	// fallbacks are headings that have a role only if no other column has it. One
	// that ends in a point stands for all that start so.
	fallbacks = []struct {
		key  string
		role role
	}{
		{"model", agent}, {"success", score}, {"outcome", score}, {"feedback.", score}, {"verdict", verdict},
		{"task_id", id}, {"sample_id", id}, {"example_id", id},
		{"input", text}, {"message", text}, {"query", text}, {"request", text}, {"utterance", text},
		{"input.", text}, {"inputs.", text}, {"target", expected},
	}
	prefixes = map[string]role{
		"context": label, "metadata": metadata, "outcome": score, "outcomes": score, "score": score, "cost": cost, "costs": cost,
		"verdict": verdict, "verdicts": verdict,
	}
	prefixed = regexp.MustCompile(`(?i)^(context|metadata|outcomes?|score|costs?|verdicts?)[.:_ ]\s*(.+)$`)
	suffixed = regexp.MustCompile(`(?i)^(.+?)[.:_ ]\s*(score|cost|verdict)$`)
	// unit matches the end of "Cost (USD)".
	unit = regexp.MustCompile(`(?i)(cost|score)\s*[(\[][^()]*[)\]]$`)
)

func columnOf(heading string) column {
	heading = spelling.Name(strings.TrimSpace(heading))
	bare := unit.ReplaceAllString(heading, "$1")
	key := spelling.Key(bare)
	if role, ok := headings[key]; ok {
		if role == label {
			return column{heading, label, key}
		}
		return column{heading, role, ""}
	}
	if m := prefixed.FindStringSubmatch(bare); m != nil {
		return column{heading, prefixes[strings.ToLower(m[1])], m[2]}
	}
	if m := suffixed.FindStringSubmatch(bare); m != nil {
		return column{heading, prefixes[strings.ToLower(m[2])], m[1]}
	}
	return column{heading, other, heading}
}

// namedColumns gives each column the role that its heading says.
func namedColumns(header []string) []column {
	columns := make([]column, len(header))
	for i, heading := range header {
		columns[i] = columnOf(heading)
	}
	for _, fallback := range fallbacks {
		at := slices.IndexFunc(columns, func(c column) bool {
			key := spelling.Key(c.heading)
			return c.role == other && (key == fallback.key || strings.HasSuffix(fallback.key, ".") && strings.HasPrefix(key, fallback.key))
		})
		// A verdict or feedback with no agent's name belongs in a long sheet.
		longOnly := fallback.role == verdict || fallback.key == "feedback."
		if at >= 0 && indexOf(columns, fallback.role) < 0 && (!longOnly || indexOf(columns, agent) >= 0) {
			columns[at].role, columns[at].name = fallback.role, ""
		}
	}
	return columns
}

func indexOf(columns []column, r role) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.role == r })
}

// isHeader reports whether a row names a task's text or id beside something else.
func isHeader(cells []string) bool {
	columns := slices.DeleteFunc(namedColumns(cells), func(c column) bool { return c.role == unnamed })
	return len(columns) > 1 && (indexOf(columns, id) >= 0 || indexOf(columns, text) >= 0)
}

// columnsOf reads a header. A long sheet has a row for each task and agent; a
// wide one has a row for each task and a column for each agent.
func columnsOf(t table) (columns []column, long bool, err error) {
	columns = namedColumns(t.header.cells)
	long = indexOf(columns, agent) >= 0
	for i := range columns {
		c := &columns[i]
		switch perAgent := c.role == score || c.role == cost || c.role == verdict; {
		case long && perAgent:
			c.name = ""
		case c.role == other && !long && !t.exact && holdsScores(t, i):
			c.role = score
		case c.role == other:
			c.role = metadata
		case perAgent && c.name == "":
			return nil, false, fmt.Errorf("the column %q belongs to no agent; add an agent column, or name it %q", c.heading, c.heading+".AGENT")
		}
		if at := slices.IndexFunc(columns[:i], func(d column) bool { return d.role == c.role && d.name == c.name }); at >= 0 && c.role != unnamed {
			return nil, false, fmt.Errorf("the columns %q and %q hold the same thing; remove one, or name it metadata.NAME", columns[at].heading, c.heading)
		}
	}
	if indexOf(columns, score) < 0 {
		return nil, false, fmt.Errorf("the columns hold %w; add agent and score columns, or a column of scores from 0 to 1 for each agent. In a log for triage, name the agents' column resolver", errNoOutcomes)
	}
	return columns, long, matchAgents(columns)
}

// holdsScores tells an agent's column from one of notes. One number is enough,
// so that a mistyped score is an error and does not hide the agent. Letters are
// grades only if most cells are, since a C may also be an answer or a language.
func holdsScores(t table, at int) bool {
	if key := spelling.Key(t.header.cells[at]); slices.Contains(timeHeadings, key) || key == "epoch" {
		return false
	}
	graded, filled := 0, 0
	for _, r := range t.rows {
		cell := r.cell(at)
		if blank(cell) || r.hasTotalsLabel() {
			continue
		}
		filled++
		if _, isGrade := grades[cell]; isGrade && cell != "N" { // which is also "no"
			graded++
		} else if _, err := decimalPoint.score(cell); err == nil || numeric.MatchString(digits(cell)) {
			return true
		}
	}
	return 2*graded > filled && slices.ContainsFunc(t.rows, func(r row) bool {
		return slices.ContainsFunc(r.cells, func(cell string) bool { return strings.TrimSpace(cell) == "I" })
	})
}

// matchAgents gives each column of costs or verdicts its agent's exact name.
func matchAgents(columns []column) error {
	for i, c := range columns {
		if (c.role != cost && c.role != verdict) || slices.ContainsFunc(columns, func(d column) bool { return d.role == score && d.name == c.name }) {
			continue
		}
		at := slices.IndexFunc(columns, func(d column) bool { return d.role == score && strings.EqualFold(d.name, c.name) })
		if at < 0 {
			return fmt.Errorf("the column %q is about %q, which has no column of scores; correct the name, or name it metadata.NAME", c.heading, c.name)
		}
		columns[i].name = columns[at].name
	}
	return nil
}
