package service

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/history"
)

// Each request is masked as it enters the service, so what follows sees no
// personal data. The one exception is a judge that runs code: to it a masked
// program is another program, so it gets the original, from memory.

// masked returns as much of a task as is ever read, without the personal data that
// can be recognized in it.
func (s *Service) masked(t contract.Task) contract.Task {
	t.Text, t.Metadata = clip(t.Text, 2*judgedText), clipMetadata(t.Metadata)
	return s.maskedWhole(t)
}

func (s *Service) maskedWhole(t contract.Task) contract.Task {
	t.Text, t.Metadata, t.Context = s.masker.Text(t.Text), s.masker.Metadata(t.Metadata), s.maskedValues(t.Context)
	return t
}

func (s *Service) maskedValues(texts map[string]string) map[string]string {
	texts = maps.Clone(texts)
	for name, text := range texts {
		texts[name] = s.masker.Text(text)
	}
	return texts
}

// maskedOutcome also returns the original, if it has a result and masking changed it.
func (s *Service) maskedOutcome(given contract.Outcome) (o contract.Outcome, original *judging.Original) {
	if o = given; o.Task != nil {
		o.Task = new(s.maskedWhole(*o.Task))
	}
	r := o.Result
	if r == nil {
		return o, nil
	}
	o.Result = &contract.Result{Text: s.masker.Text(r.Text), Files: s.maskedValues(r.Files), Transcript: slices.Clone(r.Transcript), Metadata: s.masker.Metadata(r.Metadata)}
	for i, m := range r.Transcript {
		o.Result.Transcript[i].Content = s.masker.Text(m.Content)
	}
	if !reflect.DeepEqual(o, given) {
		original = &judging.Original{Task: given.Task, Result: r}
	}
	return o, original
}

// keeps reports whether the settings let a task's text be stored.
func (s *Service) keeps(t *contract.Task) bool {
	return s.settings.StoreText && (!t.FromAgent || s.settings.StoreAgentText)
}

// keptText returns as much of a user's message as the settings let be stored.
func (s *Service) keptText(text string) string {
	if !s.settings.StoreText {
		return ""
	}
	return clip(s.masker.Text(clip(text, taggedText)), storedText)
}

// keepTask notes as much of the task in its decision as the settings allow. The
// rest stays in memory for a while, if a judge may need it.
func (s *Service) keepTask(q question, e *history.Entry) {
	task, given := q.Task, cmp.Or(q.given, q.Task)
	if task.Text != "" && (q.Session != "" || isHop(e)) {
		e.TextHash = crc32.ChecksumIEEE([]byte(task.Text))
	}
	if s.keeps(task) {
		e.Text = clip(task.Text, storedText)
	} else if e.Triage != nil {
		e.Triage.Words = nil
	}
	if !s.settings.StoreText || !s.results.HasJudges() {
		return
	}
	whole, original := judgedTask(task), judgedTask(given)
	if whole.Masked = string(whole.Metadata) != string(original.Metadata); !s.keeps(task) {
		whole = history.Task{Withheld: true}
	}
	if whole.Text != e.Text || whole.Metadata != nil || whole.Withheld {
		e.Whole = &whole
	}
	if whole.Withheld || whole.Masked || whole.Text != original.Text {
		s.history.Hold(e, original)
	}
}

func judgedTask(t *contract.Task) history.Task {
	judged := history.Task{Text: clip(t.Text, judgedText)}
	if metadata := clipMetadata(t.Metadata); len(metadata) > 0 {
		judged.Metadata, _ = json.Marshal(metadata) // it came from JSON
	}
	return judged
}
