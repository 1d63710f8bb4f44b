package collect

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"cadmas/internal/lab/dataset"
)

// trial names one run of one backbone on one task.
type trial struct {
	// Task is a digest, so that an edited task is run again and a moved one is not.
	Task     string `json:"task"`
	Backbone string `json:"backbone"`
	Number   int    `json:"trial"`
}

func digest(task dataset.Task) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", task.Text, task.Expected, task.Metadata))
	return hex.EncodeToString(sum[:12])
}

// entry is a line of the journal.
type entry struct {
	Version int `json:"version"`
	trial
	// Conditions holds what else decides a score. A trial under others is run again.
	Conditions string  `json:"conditions"`
	Score      float64 `json:"score"`
	Tokens     int     `json:"tokens"`
}

const journalVersion = 1

// journal keeps finished trials on disk, since each was paid for.
type journal struct {
	file    *os.File
	entries map[trial]entry
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("open the journal of trials: %w", err)
	}
	j := &journal{file, map[trial]entry{}}
	data, err := io.ReadAll(file)
	for line := range bytes.Lines(data) {
		// A line that a crash cut short does not parse, and its trial is run again.
		if e := (entry{}); json.Unmarshal(line, &e) == nil && e.Version == journalVersion {
			j.entries[e.trial] = e
		}
	}
	if err == nil && len(data) > 0 && data[len(data)-1] != '\n' {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the journal of trials: %w", err), file.Close())
	}
	return j, nil
}

func (j *journal) add(e entry) error {
	e.Version = journalVersion
	j.entries[e.trial] = e
	if err := errors.Join(json.NewEncoder(j.file).Encode(e), j.file.Sync()); err != nil {
		return fmt.Errorf("write the journal of trials: %w", err)
	}
	return nil
}

// results gives each task the mean score (Eq. 20) and the mean tokens of every
// backbone in the journal.
func (j *journal) results(tasks []dataset.Task) []dataset.Task {
	type sum struct{ trials, score, tokens float64 }
	sums := map[string]map[string]sum{}
	for _, e := range slices.SortedFunc(maps.Values(j.entries), func(a, b entry) int { return a.Number - b.Number }) {
		if sums[e.Task] == nil {
			sums[e.Task] = map[string]sum{}
		}
		s := sums[e.Task][e.Backbone]
		sums[e.Task][e.Backbone] = sum{s.trials + 1, s.score + e.Score, s.tokens + float64(e.Tokens)}
	}
	results := make([]dataset.Task, len(tasks))
	for i, task := range tasks {
		task.Outcomes, task.Costs = map[string]float64{}, map[string]float64{}
		for backbone, s := range sums[digest(task)] {
			task.Outcomes[backbone], task.Costs[backbone] = s.score/s.trials, s.tokens/s.trials
		}
		results[i] = task
	}
	return results
}
