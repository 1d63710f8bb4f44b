package route

import (
	"cmp"
	"encoding/json"
	"hash/crc32"

	"cadmas/internal/contract"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/history"
)

// keepTask notes as much of the task in its decision as the settings allow. The
// rest stays in memory for a while, if a judge may need it.
func (r *Router) keepTask(q question, e *history.Entry) {
	task, given := q.Task, cmp.Or(q.given, q.Task)
	if task.Text != "" && (q.Session != "" || watch.IsHop(e)) {
		e.TextHash = crc32.ChecksumIEEE([]byte(task.Text))
	}
	if r.Privacy.Keeps(task) {
		e.Text = privacy.Clip(task.Text, privacy.StoredText)
	} else if e.Triage != nil {
		e.Triage.Words = nil
	}
	if !r.Privacy.StoreText || !r.Judged {
		return
	}
	whole, original := judgedTask(task), judgedTask(given)
	if whole.Masked = string(whole.Metadata) != string(original.Metadata); !r.Privacy.Keeps(task) {
		whole = history.Task{Withheld: true}
	}
	if whole.Text != e.Text || whole.Metadata != nil || whole.Withheld {
		e.Whole = &whole
	}
	if whole.Withheld || whole.Masked || whole.Text != original.Text {
		r.Jobs.History.Hold(e, original)
	}
}

func judgedTask(t *contract.Task) history.Task {
	judged := history.Task{Text: privacy.Clip(t.Text, privacy.JudgedText)}
	if metadata := privacy.ClipMetadata(t.Metadata); len(metadata) > 0 {
		judged.Metadata, _ = json.Marshal(metadata) // it came from JSON
	}
	return judged
}
