package regextagger

import (
	"context"

	"regexp"
	"slices"
	"strconv"
	"strings"

	"cadmas/plugins/sdk"
)

var (
	listItem   = regexp.MustCompile(`^(\s*)(?:(?i:step) *\d+ *[.:)-]?|\(?\d{1,3}[.)]|[-*+•](?: \[[ xX]\])?)\s+(\S.*)`)
	inlineItem = regexp.MustCompile(`(?:^|\s)(?:(?i:step) *\d+:|\(?\d[.)])\s`)
)

// Decompose splits an explicit list of two or more steps, numbered or bulleted,
// and tags each (Eq. 6).
func (t *Tagger) Decompose(_ context.Context, task sdk.Task) ([]sdk.Subtask, error) {
	steps := listedSteps(task.Text)
	if len(steps) < 2 {
		steps = inlineSteps(task.Text)
	}
	if len(steps) < 2 {
		return nil, nil
	}
	subtasks := make([]sdk.Subtask, len(steps))
	for i, step := range steps {
		subtasks[i] = sdk.Subtask{Text: step, Tag: t.tag(step, task)}
	}
	return subtasks, nil
}

// listedSteps returns the outermost items of a list with a line for each. What
// is indented under an item belongs to it, and fenced code holds no item.
func listedSteps(text string) []string {
	var steps []string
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
			steps, indent, inItem = append(steps, item[2]), len(item[1]), true
		case inItem && (fenced || fence || len(line)-len(content) > indent):
			steps[len(steps)-1] += "\n" + line
		case content != "":
			inItem = false
		}
	}
	return steps
}

// inlineSteps splits "1) this 2) that", if the numbers count up from 1.
func inlineSteps(text string) []string {
	if strings.Contains(text, "```") {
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
