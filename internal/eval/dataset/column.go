package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
		"": unnamed, "id": id, "task_id": id, "text": text, "task_text": text, "task": text, "prompt": text, "question": text,
		"skill": skill, "expected": expected, "difficulty": label, "dependency": label, "tool_use": label,
		"agent": agent, "model": agent, "score": score, "success": score, "outcome": score, "cost": cost,
	}
	prefixes = map[string]role{
		"context": label, "metadata": metadata, "outcome": score, "outcomes": score, "score": score, "cost": cost, "costs": cost,
	}
	prefixed = regexp.MustCompile(`(?i)^(context|metadata|outcomes?|score|costs?)[.:_ ]\s*(.+)$`)
	suffixed = regexp.MustCompile(`(?i)^(.+?)[.:_ ]\s*(score|cost)$`)
	// unit matches the end of "Cost (USD)".
	unit = regexp.MustCompile(`(?i)(cost|score)\s*[(\[][^()]*[)\]]$`)
)

func columnOf(heading string) column {
	heading = strings.TrimSpace(heading)
	bare := unit.ReplaceAllString(heading, "$1")
	key := strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(bare, "-", " "))), "_")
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

// isHeader reports whether a row names a task's text or id beside something else.
func isHeader(cells []string) bool {
	named, keyed := 0, false
	for _, cell := range cells {
		c := columnOf(cell)
		keyed = keyed || c.role == id || c.role == text
		if c.role != unnamed {
			named++
		}
	}
	return keyed && named > 1
}

// columnsOf reads a header. A long sheet has a row for each task and agent; a
// wide one has a row for each task and a column for each agent.
func columnsOf(header []string, rows []row) (columns []column, long bool, err error) {
	for _, heading := range header {
		columns = append(columns, columnOf(heading))
	}
	long = slices.ContainsFunc(columns, func(c column) bool { return c.role == agent })
	for i := range columns {
		c := &columns[i]
		switch {
		case long && (c.role == score || c.role == cost):
			c.name = ""
		case c.role == other && !long && holdsScores(rows, i):
			c.role = score
		case c.role == other:
			c.role = metadata
		case !long && (c.role == score || c.role == cost) && c.name == "":
			return nil, false, fmt.Errorf("the column %q belongs to no agent; add an agent column, or name it %q", c.heading, c.heading+".AGENT")
		}
		if at := slices.IndexFunc(columns[:i], func(d column) bool { return d.role == c.role && d.name == c.name }); at >= 0 && c.role != unnamed {
			return nil, false, fmt.Errorf("the columns %q and %q hold the same thing; remove one, or name it metadata.NAME", columns[at].heading, c.heading)
		}
	}
	if !slices.ContainsFunc(columns, func(c column) bool { return c.role == score }) {
		return nil, false, errors.New("no column holds scores; add agent and score columns, or a column of scores from 0 to 1 for each agent")
	}
	return columns, long, matchCosts(columns)
}

// holdsScores tells an agent's column from one of notes. One number is enough,
// so that a mistyped score is an error and does not hide the agent.
func holdsScores(rows []row, at int) bool {
	return slices.ContainsFunc(rows, func(r row) bool {
		_, err := decimalPoint.score(r.cell(at))
		return err == nil || numeric.MatchString(digits(r.cell(at)))
	})
}

// matchCosts gives each cost column its agent's exact name.
func matchCosts(columns []column) error {
	for i, c := range columns {
		if c.role != cost || slices.ContainsFunc(columns, func(d column) bool { return d.role == score && d.name == c.name }) {
			continue
		}
		at := slices.IndexFunc(columns, func(d column) bool { return d.role == score && strings.EqualFold(d.name, c.name) })
		if at < 0 {
			return fmt.Errorf("the column %q gives costs for %q, which has no column of scores; correct the name, or name it metadata.NAME", c.heading, c.name)
		}
		columns[i].name = columns[at].name
	}
	return nil
}
