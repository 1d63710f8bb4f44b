// Package collect runs backbones alone on tasks and records how they did. It
// journals every trial, so an interrupted run resumes where it stopped.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/grade"
	"cadmas/plugins/llm"
)

// Job is what to collect.
type Job struct {
	Tasks []dataset.Task
	// Chats maps the name of a backbone to its model.
	Chats    map[string]*llm.Chat
	Trials   int
	Parallel int
	Grade    grade.Func
	// Judge names the way of grading.
	Judge string
	// Journal is the path of the file of finished trials. It may hold other
	// backbones, and those are in the results too.
	Journal string
	// Progress is called once before the first trial, and after each.
	Progress func(Tally)
}

// Tally counts a job's trials.
type Tally struct {
	// Done includes Resumed, the trials that were in the journal.
	Total, Done, Resumed, Failed int
	// Tokens is what this run has used.
	Tokens int
	// Failure is the cause of the latest failed trial.
	Failure error
}

// maxFailuresInRow holds for each backbone. One task can be refused for its
// length, but many mean that the endpoint or judge is broken.
const maxFailuresInRow = 5

type run struct {
	Job
	mu      sync.Mutex
	journal *journal
	tally   Tally
	streaks map[string]int
}

// Run returns the tasks with their outcomes, and their costs in tokens. A trial
// that fails is counted in the tally and never as a wrong answer.
func Run(ctx context.Context, job Job) ([]dataset.Task, Tally, error) {
	journal, err := openJournal(job.Journal)
	if err != nil {
		return nil, Tally{}, err
	}
	defer journal.file.Close()
	r := &run{Job: job, journal: journal, streaks: map[string]int{}}
	pending, tasks := r.pending()
	job.Progress(r.tally)

	group, working := errgroup.WithContext(ctx)
	group.SetLimit(job.Parallel)
	for _, t := range pending {
		if working.Err() != nil {
			break
		}
		group.Go(func() error { return r.try(working, t, tasks[t.Task]) })
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, r.tally, fmt.Errorf("stopped after %d of %d trials, which %s keeps; run the same command to resume: %w",
			r.tally.Done, r.tally.Total, job.Journal, err)
	}
	return journal.results(job.Tasks), r.tally, nil
}

func (r *run) conditions(name string) string {
	chat := r.Chats[name]
	return fmt.Sprintf("temperature=%g max_tokens=%d judge=%s", *cmp.Or(chat.Temperature, new(0.0)), chat.MaxTokens, r.Judge)
}

// pending returns the trials that are still to run, and the tasks by digest.
func (r *run) pending() ([]trial, map[string]dataset.Task) {
	maps.DeleteFunc(r.journal.entries, func(t trial, e entry) bool {
		_, asked := r.Chats[t.Backbone]
		return asked && e.Conditions != r.conditions(t.Backbone)
	})
	var digests []string
	tasks := map[string]dataset.Task{}
	for _, task := range r.Tasks {
		key := digest(task)
		if _, repeat := tasks[key]; !repeat {
			digests, tasks[key] = append(digests, key), task
		}
	}
	var pending []trial
	for number := 1; number <= r.Trials; number++ {
		for _, name := range slices.Sorted(maps.Keys(r.Chats)) {
			for _, key := range digests {
				t := trial{key, name, number}
				if _, done := r.journal.entries[t]; !done {
					pending = append(pending, t)
				}
			}
		}
	}
	r.tally.Total = r.Trials * len(r.Chats) * len(digests)
	r.tally.Resumed = r.tally.Total - len(pending)
	r.tally.Done = r.tally.Resumed
	return pending, tasks
}

func (r *run) try(ctx context.Context, t trial, task dataset.Task) error {
	var score float64
	reply, err := r.Chats[t.Backbone].Ask(ctx, llm.Question{Instructions: "Think step by step. " + grade.Instruction, Data: task.Text})
	if err == nil {
		score, err = r.Grade(ctx, task, reply.Text)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.Progress(r.tally) }()
	r.tally.Tokens += reply.Tokens()
	if err != nil {
		r.tally.Failed, r.tally.Failure = r.tally.Failed+1, fmt.Errorf("task %q on %s: %w", task.ID, t.Backbone, err)
		if errors.Is(err, llm.ErrFiltered) || errors.Is(err, llm.ErrTruncated) || errors.Is(err, grade.ErrAbstained) {
			return nil // nothing is broken, and a resumed run would stop here again
		}
		if r.streaks[t.Backbone]++; r.streaks[t.Backbone] >= maxFailuresInRow {
			return r.tally.Failure
		}
		return nil
	}
	r.tally.Done, r.streaks[t.Backbone] = r.tally.Done+1, 0
	return r.journal.add(entry{trial: t, Conditions: r.conditions(t.Backbone), Score: score, Tokens: reply.Tokens()})
}
