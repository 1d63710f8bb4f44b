package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/plugins/sdk"
)

// delegator returns a service under the paper's policy whose agents have no
// evidence, so that their scores follow from their confidence alone.
func delegator(t *testing.T, opts service.Options) *service.Service {
	t.Helper()
	settings := service.DefaultSettings()
	settings.Policy = "cadmas"
	s, err := service.InMemory(settings, opts)
	if err != nil {
		t.Fatal(err)
	}
	for name, body := range map[string]string{
		"lead":   `{"skills": ["code", "math", "writing"], "confidence": 0.7}`,
		"coder":  `{"skills": ["code"], "confidence": 0.9}`,
		"writer": `{"skills": ["writing"], "confidence": 0.72}`,
	} {
		var agent contract.Agent
		if err := json.Unmarshal([]byte(body), &agent); err != nil {
			t.Fatal(err)
		}
		if _, err := s.PutAgent(t.Context(), "", name, agent); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func executors(d contract.Delegation) (agents []string) {
	for _, subtask := range d.Subtasks {
		agents = append(agents, subtask.Skill+":"+subtask.Chosen())
	}
	return agents
}

const listedTask = "1. Fix the flaky retry test\n2. Draft the release notes\n3. Solve 3x + 2 = 11 for x\n4. Plot the sales data from the CSV"

// With κ = 2 a score is c - 0.5·sqrt(c(1-c)/3): 0.568 for lead, 0.813 for coder
// and 0.590 for writer, who therefore does not clear the margin of 0.05.
func TestSubtasksAreDecidedFromTheEntryAgentsViewInOneTrace(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	s := delegator(t, service.Options{Tracing: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))})
	d, err := s.Delegate(t.Context(), contract.TaskRequest{Task: &contract.Task{Text: listedTask, Skill: "math"}})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"code:coder", "writing:lead", "math:lead", "data:"}; d.Entry.Chosen() != "lead" || !slices.Equal(executors(d), want) {
		t.Errorf("got entry %q and %v, want lead and %v", d.Entry.Chosen(), executors(d), want)
	}
	if d.Subtasks[1].Reason != "within_margin" || d.Subtasks[1].From != "lead" || d.Subtasks[1].Text != "Draft the release notes" {
		t.Errorf("the second subtask is %+v", d.Subtasks[1])
	}
	decisions := 0
	for _, span := range spans.Ended() {
		if id := span.SpanContext().TraceID().String(); id != d.TraceID {
			t.Errorf("span %s is in trace %s, not %s", span.Name(), id, d.TraceID)
		}
		if strings.HasPrefix(span.Name(), "cadmas.handoff") {
			decisions++
		}
	}
	if decisions != 5 {
		t.Errorf("got %d spans of decisions, want 5", decisions)
	}
}

// splitter tags everything as code, and splits as it is told.
type splitter struct {
	subtasks []sdk.Subtask
	err      error
}

func (splitter) Tag(context.Context, sdk.Task) (sdk.Tag, error) { return sdk.Tag{Skill: "code"}, nil }

func (s splitter) Decompose(context.Context, sdk.Task) ([]sdk.Subtask, error) {
	return s.subtasks, s.err
}

func TestWhereSubtasksComeFrom(t *testing.T) {
	const list = "- Draft a poem\n- Draft a letter"
	both := []string{"code:coder", "code:coder"}
	for _, c := range []struct {
		name     string
		tagger   sdk.Tagger
		text     string
		given    []contract.Task
		want     []string
		degraded bool
	}{
		{"a task that does not split is its own subtask", nil, "Fix this bug", nil, []string{"code:coder"}, false},
		{"the caller's beat the text's", nil, list, []contract.Task{{Text: "Fix this bug"}, {Skill: "math"}}, []string{"code:coder", "math:lead"}, false},
		{"the tagger's tags are used, and missing ones asked for", splitter{subtasks: []sdk.Subtask{{Text: "a", Tag: sdk.Tag{Skill: "math"}}, {Text: "b"}}},
			"x", nil, []string{"math:lead", "code:coder"}, false},
		{"the rules split for a tagger that cannot", splitter{err: errors.ErrUnsupported}, list, nil, both, false},
		{"the rules split for a tagger that fails", splitter{err: errors.New("down")}, list, nil, both, true},
		{"the rules split for a tagger that answers nonsense", splitter{subtasks: []sdk.Subtask{{Text: "a", Tag: sdk.Tag{Skill: "*"}}}}, list, nil, both, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			request := contract.TaskRequest{Task: &contract.Task{Text: c.text}, Subtasks: c.given}
			d, err := delegator(t, service.Options{Tagger: c.tagger}).Delegate(t.Context(), request)
			if err != nil || !slices.Equal(executors(d), c.want) || d.Degraded != c.degraded {
				t.Errorf("got %v, degraded %v, error %v; want %v", executors(d), d.Degraded, err, c.want)
			}
		})
	}
}

func TestATaskWithTheSameRequestIDIsDecidedOnce(t *testing.T) {
	s := delegator(t, service.Options{})
	request := contract.TaskRequest{Task: &contract.Task{Text: listedTask}, RequestID: "r-1"}
	var answers [2][]string
	for i := range answers {
		d, err := s.Delegate(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		answers[i] = []string{d.Entry.ID, d.Subtasks[3].ID, d.Subtasks[3].Text}
	}
	if !reflect.DeepEqual(answers[0], answers[1]) {
		t.Errorf("got two answers: %v", answers)
	}
	request.Task.Text = "another"
	if _, err := s.Delegate(t.Context(), request); !contract.RequestConflict.Is(err) {
		t.Errorf("another body got %v, want a conflict", err)
	}
}

func TestAWrongTaskIsRefusedAndDecidesNothing(t *testing.T) {
	s, task := delegator(t, service.Options{}), &contract.Task{Text: "x"}
	for want, request := range map[string]contract.TaskRequest{
		"task is missing":     {},
		"subtasks is empty":   {Task: task, Subtasks: []contract.Task{}},
		"the limit is 64":     {Task: task, Subtasks: make([]contract.Task, 65)},
		"subtasks[1].context": {Task: task, Subtasks: []contract.Task{{}, {Context: contract.Labels{"difficulty": "extreme"}}}},
	} {
		if _, err := s.Delegate(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if page, err := s.Decisions(t.Context(), contract.DecisionQuery{}); err != nil || len(page.Decisions) > 0 {
		t.Errorf("got %d decisions, error %v", len(page.Decisions), err)
	}
}
