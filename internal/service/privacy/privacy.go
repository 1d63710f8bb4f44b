// Package privacy masks each request as it enters the service, so that what follows
// sees no personal data. The one exception is a judge that runs code: to it a masked
// program is another program, so it gets the original, from memory.
package privacy

import (
	"maps"
	"reflect"
	"slices"

	"cadmas/core/mask"
	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
)

// Filter masks text, and says which of it may be stored.
type Filter struct {
	mask.Masker
	StoreText, StoreAgentText bool
}

// Task returns as much of a task as is ever read, without the personal data that
// can be recognized in it.
func (f Filter) Task(t contract.Task) contract.Task {
	t.Text, t.Metadata = Clip(t.Text, 2*JudgedText), ClipMetadata(t.Metadata)
	return f.WholeTask(t)
}

// WholeTask masks a task without shortening it.
func (f Filter) WholeTask(t contract.Task) contract.Task {
	t.Text, t.Metadata, t.Context = f.Text(t.Text), f.Metadata(t.Metadata), f.maskedValues(t.Context)
	return t
}

func (f Filter) maskedValues(texts map[string]string) map[string]string {
	texts = maps.Clone(texts)
	for name, text := range texts {
		texts[name] = f.Text(text)
	}
	return texts
}

// Outcome masks an outcome. It also returns the original, if it has a result and masking changed it.
func (f Filter) Outcome(given contract.Outcome) (o contract.Outcome, original *judging.Original) {
	if o = given; o.Task != nil {
		o.Task = new(f.WholeTask(*o.Task))
	}
	r := o.Result
	if r == nil {
		return o, nil
	}
	o.Result = &contract.Result{Text: f.Text(r.Text), Files: f.maskedValues(r.Files), Transcript: slices.Clone(r.Transcript), Metadata: f.Metadata(r.Metadata)}
	for i, m := range r.Transcript {
		o.Result.Transcript[i].Content = f.Text(m.Content)
	}
	if !reflect.DeepEqual(o, given) {
		original = &judging.Original{Task: given.Task, Result: r}
	}
	return o, original
}

// Keeps reports whether the settings let a task's text be stored.
func (f Filter) Keeps(t *contract.Task) bool {
	return f.StoreText && (!t.FromAgent || f.StoreAgentText)
}

// Kept returns as much of a user's message as the settings let be stored.
func (f Filter) Kept(text string) string {
	if !f.StoreText {
		return ""
	}
	return Clip(f.Message(text), StoredText)
}

// Message returns as much of a message as is ever read, masked.
func (f Filter) Message(text string) string { return f.Text(Clip(text, TaggedText)) }
