package collect_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"cadmas/internal/lab/collect"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/grade"
	"cadmas/internal/testkit/llmtest"
	"cadmas/plugins/llm"
)

// job runs ten tasks, whose answer is their text, twice each on the backbone a.
func job(t *testing.T, reply func(llmtest.Call) (string, error)) collect.Job {
	j := collect.Job{
		Chats:  map[string]*llm.Chat{"a": {Endpoint: llm.Endpoint{URL: llmtest.Chat(t, reply), Quote: true}, Model: "a"}},
		Trials: 2, Parallel: 1, Grade: grade.Expected, Journal: filepath.Join(t.TempDir(), "trials"), Progress: func(collect.Tally) {},
	}
	for i := range 10 {
		j.Tasks = append(j.Tasks, dataset.Task{ID: fmt.Sprint("t", i), Text: fmt.Sprint(i), Expected: fmt.Sprint(i)})
	}
	return j
}

func echo(c llmtest.Call) (string, error) { return "Answer: " + c.Question, nil }

func TestAnOutcomeIsTheMeanOfItsTrials(t *testing.T) {
	var threes atomic.Int32
	j := job(t, func(c llmtest.Call) (string, error) {
		if c.Question == "3" && threes.Add(1) == 1 {
			return "No idea", nil
		}
		return echo(c)
	})
	j.Parallel = 4
	results, tally, err := collect.Run(t.Context(), j)
	if want := (collect.Tally{Total: 20, Done: 20, Tokens: 200}); err != nil || tally != want {
		t.Fatalf("got %+v, error %v", tally, err)
	}
	if results[3].Outcomes["a"] != 0.5 || results[4].Outcomes["a"] != 1 || results[3].Costs["a"] != 10 {
		t.Errorf("got %+v", results[3:5])
	}
}

func TestAnInterruptedRunResumesEvenFromATornJournal(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	j := job(t, echo)
	j.Progress = func(tally collect.Tally) {
		if tally.Done == 7 {
			interrupt()
		}
	}
	if _, _, err := collect.Run(ctx, j); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "after 7 of 20") {
		t.Fatalf("got %v", err)
	}
	info, _ := os.Stat(j.Journal)
	if err := os.Truncate(j.Journal, info.Size()-9); err != nil {
		t.Fatal(err)
	}
	for _, want := range []collect.Tally{{Total: 20, Done: 20, Resumed: 6, Tokens: 140}, {Total: 20, Done: 20, Resumed: 20}} {
		if _, tally, err := collect.Run(t.Context(), j); err != nil || tally != want {
			t.Errorf("got %+v, error %v; want %+v", tally, err, want)
		}
	}
}

func TestOnlyWhatChangedIsRunAgain(t *testing.T) {
	j := job(t, echo)
	expect := func(why string, resumed int) []dataset.Task {
		results, tally, err := collect.Run(t.Context(), j)
		if err != nil || tally.Resumed != resumed {
			t.Fatalf("%s: got %+v, error %v; want %d resumed", why, tally, err, resumed)
		}
		return results
	}
	expect("a first run", 0)
	j.Tasks[0].Expected = "other"
	expect("an edited task", 18)
	chat := j.Chats["a"]
	chat.MaxTokens = 5
	j.Chats["a"] = chat
	expect("other conditions", 0)
	j.Chats = map[string]*llm.Chat{"b": chat}
	if got := expect("another backbone", 0)[1].Outcomes; !maps.Equal(got, map[string]float64{"a": 1, "b": 1}) {
		t.Errorf("got %v, want both backbones", got)
	}
}

func TestARefusedTaskIsMissingAndNotWrong(t *testing.T) {
	results, tally, err := collect.Run(t.Context(), job(t, func(c llmtest.Call) (string, error) {
		if c.Question == "3" {
			return "", errors.New("too long")
		}
		return echo(c)
	}))
	if err != nil || tally.Failed != 2 || len(results[3].Outcomes) != 0 || !strings.Contains(tally.Failure.Error(), `task "t3"`) {
		t.Errorf("got %+v, error %v", tally, err)
	}
}

func TestAReplyThatTheEndpointWithheldIsMissingAndNotWrong(t *testing.T) {
	for name, c := range map[string]struct {
		choice       string
		failed, done int
		stops        bool
	}{
		"filtered":               {`"finish_reason": "content_filter", "message": {"content": "Ans"}`, 20, 0, false},
		"refused":                {`"finish_reason": "stop", "message": {"content": null, "refusal": "No."}`, 20, 0, false},
		"failed":                 {`"finish_reason": "error", "message": {"content": "Let me"}`, 5, 0, true},
		"failed, with a reason":  {`"error": {"code": 502}, "message": {"content": "Let me"}`, 5, 0, true},
		"cut off empty":          {`"finish_reason": "length", "message": {"content": ""}`, 5, 0, true},
		"cut off while thinking": {`"finish_reason": "length", "message": {"content": "<think>Answer: 3"}`, 5, 0, true},
		"too wordy is wrong":     {`"finish_reason": "length", "message": {"content": "Let me"}`, 0, 20, false},
		"saying nothing is too":  {`"finish_reason": "stop", "error": null, "message": {"content": ""}`, 0, 20, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"choices": [{`+c.choice+`}], "usage": {"total_tokens": 3}}`)
		}))
		t.Cleanup(server.Close)
		j := job(t, echo)
		j.Chats["a"] = &llm.Chat{Endpoint: llm.Endpoint{URL: server.URL}}
		_, tally, err := collect.Run(t.Context(), j)
		if tally.Failed != c.failed || tally.Done != c.done || tally.Tokens != 3*(c.failed+c.done) || (err != nil) != c.stops {
			t.Errorf("%s: got %+v, error %v", name, tally, err)
		}
	}
}

func TestABrokenEndpointStopsTheRunEarly(t *testing.T) {
	_, tally, err := collect.Run(t.Context(), job(t, func(llmtest.Call) (string, error) { return "", errors.New("no such model") }))
	if err == nil || !strings.Contains(err.Error(), "no such model") || tally.Failed != 5 {
		t.Errorf("got %+v, error %v", tally, err)
	}
}
