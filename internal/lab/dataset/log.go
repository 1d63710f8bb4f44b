package dataset

import (
	"maps"
	"os"
	"slices"
	"time"

	"cadmas/internal/spelling"
)

// Log is what happened in production, oldest first. It has either runs or messages.
type Log struct {
	Runs     []Run
	Messages []Message
	// Zoneless says that some time names no zone, and was taken for UTC.
	Zoneless bool
	// Notes are sentences for the user on what was inferred and what was left out.
	Notes []string
}

// Run is one agent's work on a task. A task may have many.
type Run struct {
	Line int
	// Time is zero in a log without times.
	Time time.Time
	// Task holds the agent's score and cost, and perhaps those of others.
	Task  Task
	Agent string
}

// ReadLog reads a log of outcomes, in any form that [Load] reads or with one
// flat object a line, or else a log of texts and their resolvers.
func ReadLog(path string) (Log, error) { return readFile(path, parseLog) }

func parseLog(raw []byte) (log Log, err error) {
	t, err := parse(raw, jsonTable, readTable)
	switch {
	case err != nil:
	case t.isTriage():
		log, err = t.messages()
	default:
		log, err = t.runs()
	}
	log.Notes, log.Zoneless = t.notes, t.zoneless
	return log, err
}

// IsTriageLog reports whether a file starts as a log of texts and their resolvers.
func IsTriageLog(path string) bool {
	raw, _ := os.ReadFile(path) // whoever reads the file next reports what is wrong with it
	t, _ := parse(raw, jsonTable, readTable)
	return t.isTriage()
}

func (t *table) runs() (log Log, err error) {
	_, scored, err := t.scoredRows()
	if err != nil {
		return Log{}, err
	}
	if len(scored) == 0 {
		return Log{}, errNoScores
	}
	rows := make([]row, len(scored))
	for i, r := range scored {
		rows[i] = r.row
	}
	times, err := t.times(rows)
	if err != nil {
		return Log{}, err
	}
	names, noted := spellings{}, map[string]bool{}
	for i, r := range scored {
		maps.DeleteFunc(r.task.Metadata, func(name, _ string) bool { return slices.Contains(timeHeadings, spelling.Key(name)) })
		for _, agent := range slices.Sorted(maps.Keys(r.task.Outcomes)) {
			if first := names.first(agent); first != agent && !noted[agent] {
				noted[agent] = true
				t.note("Took %q and, on line %d, %q for different agents.", first, r.line, agent)
			}
			log.Runs = append(log.Runs, Run{r.line, times[i], r.task, agent})
		}
	}
	slices.SortStableFunc(log.Runs, func(a, b Run) int { return a.Time.Compare(b.Time) })
	return log, nil
}
