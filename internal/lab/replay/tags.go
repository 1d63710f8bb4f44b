package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/episode"
	"cadmas/internal/spelling"
)

// Tags says where a task's skill and context come from.
type Tags string

// The sources of tags.
const (
	// Both uses what a row gives and leaves the rest to the tagger.
	Both Tags = "both"
	// File uses only what a row gives.
	File Tags = "file"
	// Tagger withholds what a row gives.
	Tagger Tags = "tagger"
)

// Check returns an error if the options name what the tasks lack, or a router would refuse a task.
func (o Options) Check(tasks []dataset.Task) error {
	if !slices.Contains([]Tags{"", Both, File, Tagger}, o.Tags) {
		return fmt.Errorf("--tags is %q; use %s, %s or %s", o.Tags, Both, File, Tagger)
	}
	agents := dataset.Agents(tasks)
	for _, agent := range o.Agents {
		if !slices.Contains(agents, agent) {
			return fmt.Errorf("--agent: %q has no outcomes; %s", agent, spelling.Hint(agent, agents, "use one of "+strings.Join(agents, ", ")))
		}
	}
	for _, t := range tasks {
		if err := (contract.Handoff{Task: new(o.Request(t))}).Validate(); err != nil {
			return fmt.Errorf("task %q: %w", t.ID, err)
		}
	}
	return nil
}

// Request returns a task as a router is told it.
func (o Options) Request(t dataset.Task) contract.Task {
	request := contract.Task{Text: t.Text, Metadata: map[string]any{}}
	if o.Tags != Tagger {
		request.Skill, request.Context = t.Skill, maps.Clone(t.Context)
	}
	for field, value := range t.Metadata {
		request.Metadata[field] = value
		if slices.ContainsFunc(o.Labels, func(label string) bool { return strings.EqualFold(label, field) }) {
			if request.Context == nil {
				request.Context = contract.Labels{}
			}
			request.Context[field] = value
		}
	}
	if o.Tags == File {
		request.Skill = cmp.Or(request.Skill, "general")
		if request.Context == nil {
			request.Context = contract.Labels{}
		}
	}
	return request
}

func (s *Set) hasMetadata(field string) bool {
	return slices.ContainsFunc(s.tasks, func(t task) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(t.Metadata)), func(name string) bool { return strings.EqualFold(name, field) })
	})
}

// Len returns the number of tasks that can be played.
func (s *Set) Len() int { return len(s.tasks) }

// Tag has a router tag each task once, in a dry run, so that every episode and
// every contender gets the same tags and the tagger is not asked again.
func (s *Set) Tag(ctx context.Context, router episode.Router, progress func()) error {
	degraded := 0
	for i := range s.tasks {
		t := &s.tasks[i]
		d, err := router.Handoff(ctx, contract.Handoff{Task: &t.request, DryRun: true})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("tag task %q: %w", t.ID, err)
		}
		t.request.Skill, t.request.Context, t.cell = d.Skill, contract.Labels{}, cellOf(d)
		maps.Copy(t.request.Context, d.Context)
		if d.Degraded {
			degraded++
		}
		progress()
	}
	s.noteDegraded(degraded)
	return nil
}

func (s *Set) noteDegraded(tasks int) {
	if tasks > 0 {
		s.notes = append(s.notes, fmt.Sprintf("The tagger failed on %s, which got fallback tags.", english.Plural(tasks, "task", "")))
	}
}

func cellOf(d contract.Decision) string {
	context, _ := d.Context.Parse("context") // a router answers only with valid labels
	return strings.TrimSpace(d.Skill + " " + context.String())
}
