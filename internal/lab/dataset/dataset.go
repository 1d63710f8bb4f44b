// Package dataset reads and writes recorded outcomes: tasks, each with the
// score that several agents got on it. It also reads production logs, of
// outcomes or of who resolved each request. All may be JSON Lines or the CSV
// that a spreadsheet exports.
package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cadmas/core"
	"cadmas/internal/contract"
)

// Task is one task and how each agent did on it.
type Task = contract.RecordedTask

// File is the tasks in a file, in its order.
type File struct {
	Tasks []Task
	// Notes are sentences for the user on what was inferred and what was left out.
	Notes []string
}

// Load reads a file that has at least one task. An error names the file, the line
// and the remedy.
func Load(path string) (File, error) { return readFile(path, parseFile) }

func readFile[T any](path string, parse func(raw []byte) (T, error)) (content T, err error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return content, err
	}
	if content, err = parse(raw); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return content, err
}

// Read is [Load] without the notes.
func Read(path string) ([]Task, error) {
	file, err := Load(path)
	return file.Tasks, err
}

func parseFile(raw []byte) (File, error) {
	file, err := parse(raw, parseJSON, parseSheet)
	if err != nil {
		return File{}, err
	}
	if len(Agents(file.Tasks)) == 0 {
		return File{}, errNoScores
	}
	for i := range file.Tasks {
		if file.Tasks[i].ID == "" {
			file.Tasks[i].ID = fmt.Sprint(i + 1)
		}
	}
	return file, nil
}

var (
	errNoOutcomes = errors.New("no outcomes")
	errNoScores   = fmt.Errorf("holds %w; give each task a score from 0 to 1 for each agent", errNoOutcomes)
	jsonStart     = regexp.MustCompile(`^\s*(\{|\[\s*[{\]])`)
)

// parse passes a file's text to the parser of its form.
func parse[T any](raw []byte, fromJSON, fromSheet func([]byte) (T, error)) (none T, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return none, errors.New(`is not UTF-8 text; save it as "CSV UTF-8" or as JSON Lines`)
	}
	if jsonStart.Match(text) {
		return fromJSON(text)
	}
	return fromSheet(bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")))
}

// Agents returns every agent that has an outcome, in order of name.
func Agents(tasks []Task) []string {
	seen := map[string]bool{}
	for _, task := range tasks {
		for agent := range task.Outcomes {
			seen[agent] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func validate(t Task) error {
	if _, err := core.NewContext(t.Context); err != nil {
		return fmt.Errorf("the context %w", err)
	}
	for _, agent := range slices.Sorted(maps.Keys(t.Outcomes)) {
		if strings.TrimSpace(agent) == "" {
			return errors.New("an outcome names no agent; give the agent's name")
		}
		if score := t.Outcomes[agent]; !(score >= 0 && score <= 1) {
			return fmt.Errorf("the score of %q is %v; use a number from 0 to 1", agent, score)
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(t.Costs)) {
		if cost := t.Costs[agent]; !(cost >= 0) || math.IsInf(cost, 0) {
			return fmt.Errorf("the cost of %q is %v; use a number of 0 or more", agent, cost)
		}
	}
	return nil
}
