package regextagger

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cadmas/plugins/sdk"
)

// maxSteps is the most that the sidecar takes. A longer list is data.
const maxSteps = 64

var (
	listItem   = regexp.MustCompile(`^(\s*)(?:(?i:step) *\d+ *[.:)-]?|\(?\d{1,3}[.)]|[-*+•](?: \[[ xX]\])?)\s+(\S.*)`)
	inlineItem = regexp.MustCompile(`(?:^|\s)(?:(?i:step) *\d+:|\(?\d[.)])\s`)
)

// Decompose splits an explicit list of two or more steps, numbered or bulleted,
// and tags each (Eq. 6).
func (t *Tagger) Decompose(ctx context.Context, task sdk.Task) ([]sdk.Subtask, error) {
	text := t.request(task.Text)
	steps := listedSteps(text)
	if len(steps) < 2 {
		steps = inlineSteps(text)
	}
	if len(steps) < 2 || len(steps) > maxSteps {
		return nil, nil
	}
	subtasks := make([]sdk.Subtask, len(steps))
	for i, step := range steps {
		task.Text = step
		tag, _ := t.Tag(ctx, task)
		subtasks[i] = sdk.Subtask{Text: step, Tag: tag}
	}
	return subtasks, nil
}

// listedSteps returns the outermost items of a list with a line for each. What
// is indented under an item belongs to it, and fenced code holds no item.
func listedSteps(text string) []string {
	var steps [][]string // the lines of each
	var indent int
	var fenced, inItem bool
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		content := strings.TrimLeft(line, " \t")
		fence := strings.HasPrefix(content, "```")
		fenced = fenced != fence
		item := listItem.FindStringSubmatch(line)
		switch {
		case item != nil && !fenced && (len(steps) == 0 || len(item[1]) <= indent):
			steps, indent, inItem = append(steps, []string{item[2]}), len(item[1]), true
		case inItem && (fenced || fence || len(line)-len(content) > indent):
			steps[len(steps)-1] = append(steps[len(steps)-1], line)
		case content != "":
			inItem = false
		}
	}
	joined := make([]string, len(steps))
	for i, lines := range steps {
		joined[i] = strings.Join(lines, "\n")
	}
	return joined
}

// inlineSteps splits "1) this 2) that", if the numbers count up from 1.
func inlineSteps(text string) []string {
	if len(text) > longText || strings.Contains(text, "```") {
		return nil
	}
	var steps []string
	start := 0
	for _, at := range inlineItem.FindAllStringIndex(text, -1) {
		if strings.Trim(strings.ToLower(text[at[0]:at[1]]), "step():. \t\r\n") != strconv.Itoa(len(steps)+1) {
			continue
		}
		if len(steps) > 0 {
			steps[len(steps)-1] = strings.Trim(text[start:at[0]], " \t\r\n,;")
		}
		start = at[1]
		steps = append(steps, strings.TrimSpace(text[start:]))
	}
	return slices.DeleteFunc(steps, func(step string) bool { return step == "" })
}
