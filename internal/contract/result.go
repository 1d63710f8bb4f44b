package contract

import (
	"io/fs"
	"net/http"
	"strings"
)

const (
	maxFiles     = 1000
	maxPathBytes = 1024
)

// The problems of judged results.
var (
	// JudgeFailed says nothing about the agent.
	JudgeFailed    = Code{"judge_failed", http.StatusBadGateway}
	JudgeQueueFull = Code{"judge_queue_full", http.StatusServiceUnavailable}
)

// Result is what an agent made, for a judge to grade.
type Result struct {
	Text  string            `json:"text,omitempty"`
	Files map[string]string `json:"files,omitempty"`
	// Transcript is the conversation that led to the result.
	Transcript []Message `json:"transcript,omitempty"`
	// Metadata is shown to the judge as the task's.
	Metadata map[string]any `json:"metadata,omitempty"`
}

// Message is one turn of a transcript.
type Message struct {
	Role    string `json:"role"`
	Name    string `json:"name,omitempty"`
	Content string `json:"content"`
}

func (o Outcome) checkJudging() error {
	switch {
	case o.Result == nil && (o.Judge != "" || o.Wait):
		return InvalidField.Errorf("judge and wait go only with result; leave them out, or send the result")
	case o.Result == nil:
		return nil
	case len(o.Result.Files) > maxFiles:
		return LimitExceeded.Errorf("result.files has %d entries, and the limit is %d; send fewer", len(o.Result.Files), maxFiles)
	}
	for path := range o.Result.Files {
		if err := checkPath(path); err != nil {
			return err
		}
	}
	return checkOptional("judge", o.Judge)
}

func checkPath(path string) error {
	if path == "." || !fs.ValidPath(path) || strings.ContainsAny(path, "\\\x00") {
		return InvalidField.Errorf(`result.files has the path %.80q; use a relative one with / and without . or .., such as "src/app.py"`, path)
	}
	for part := range strings.SplitSeq(path, "/") {
		if len(part) >= MaxNameBytes || len(path) > maxPathBytes {
			return LimitExceeded.Errorf("result.files has a path past the limit of %d bytes, or %d for one name; shorten %.80q",
				maxPathBytes, MaxNameBytes-1, path)
		}
	}
	return nil
}

// Judging is what became of the last result that was sent for a decision.
type Judging struct {
	Judge string `json:"judge"`
	State string `json:"state"`
	// Detail is the judge's reason, or its error.
	Detail string `json:"detail,omitempty"`
}

// The states of a Judging.
const (
	JudgingPending = "pending"
	JudgingDone    = "judged"
	JudgingFailed  = "failed"
	// JudgingAbstained: the judge could not tell, or grades only a sample.
	JudgingAbstained = "abstained"
)
