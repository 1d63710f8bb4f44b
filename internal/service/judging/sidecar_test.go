package judging_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
	"cadmas/plugins/sdk"
)

// TestMain lets the sidecar run this test binary as a judge.
func TestMain(m *testing.M) {
	if os.Getenv("AS_JUDGE") != "" {
		sdk.ServeJudge(gated{}, func(g gated) (gated, error) { return g, nil })
		return
	}
	os.Exit(m.Run())
}

// gated waits while the file Gate exists, and then does as the result says.
type gated struct{ Gate string }

func (g gated) Judge(_ context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	for _, err := os.Stat(g.Gate); err == nil; _, err = os.Stat(g.Gate) {
		time.Sleep(10 * time.Millisecond)
	}
	switch result.Text {
	case "crash":
		time.Sleep(100 * time.Millisecond)
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	case "slow":
		time.Sleep(200 * time.Millisecond)
		result.Text = "1"
	}
	score, err := strconv.ParseFloat(result.Text, 64)
	if err != nil {
		return sdk.Verdict{}, errors.New("no grader today")
	}
	return sdk.Verdict{Score: score, Detail: fmt.Sprint(task.Text, task.Metadata)}, nil
}

type bench struct {
	*testkit.Sidecar
	*testing.T
	api          *client.Client
	config, gate string
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{T: t, gate: filepath.Join(t.TempDir(), "gate")}
	b.config = fmt.Sprintf("judges:\n  python: {plugin: %q, env: [AS_JUDGE=1], config: {gate: %q}}\n", self, b.gate)
	b.start("")
	return b
}

func (b *bench) start(data string) {
	b.Sidecar = testkit.Start(b.T, testkit.Serve{Config: b.config, Data: data})
	b.api = client.New(b.URL, "")
	b.Cleanup(b.api.Close)
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// result makes a decision, and returns an outcome for it.
func (b *bench) result(text string, wait bool) contract.Outcome {
	d, err := b.api.Handoff(b.Context(), contract.Handoff{Task: &contract.Task{Text: "Fix this bug"}, Candidates: []string{"coder"}})
	b.must(err)
	return contract.Outcome{DecisionID: d.ID, Result: &contract.Result{Text: text}, Wait: wait}
}

func (b *bench) observations() (n int) {
	page, err := b.api.Beliefs(b.Context(), contract.BeliefQuery{})
	b.must(err)
	for _, belief := range page.Beliefs {
		n += belief.Observations
	}
	return n
}

func (b *bench) judging(o contract.Outcome) contract.Judging {
	record, err := b.api.Decision(b.Context(), "", o.DecisionID)
	b.must(err)
	return *cmp.Or(record.Judging, &contract.Judging{})
}

func TestWaitAnswersWithTheVerdictAndARepeatCountsOnce(t *testing.T) {
	b := newBench(t)
	o := b.result("0.75", true)
	o.Result.Metadata = map[string]any{"case": 7}
	for _, repeat := range []bool{false, true} {
		receipt, err := b.api.Outcome(t.Context(), o)
		b.must(err)
		if receipt.Pending || receipt.Duplicate != repeat || *receipt.Score != 0.75 {
			t.Errorf("got %+v", receipt)
		}
	}
	if got, want := b.judging(o), (contract.Judging{Judge: "python", State: "judged", Detail: "Fix this bugmap[case:7]"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	o.Result.Text = "1"
	if _, err := b.api.Outcome(t.Context(), o); !contract.OutcomeConflict.Is(err) {
		t.Errorf("another result got %v, want a conflict", err)
	}
	alone := contract.Outcome{Agent: "coder", Task: &contract.Task{Skill: "code"}, Result: o.Result, Wait: true}
	_, err := b.api.Outcome(t.Context(), alone)
	if b.must(err); b.observations() != 2 {
		t.Errorf("got %d observations, want 2", b.observations())
	}
}

func TestAcceptedResultsAreJudgedAfterAKill(t *testing.T) {
	b := newBench(t)
	b.must(os.WriteFile(b.gate, nil, 0o600))
	const results = 20
	var last contract.Outcome
	for range results {
		last = b.result("1", false)
		body := fmt.Sprintf(`{"decision_id": %q, "result": {"text": "1"}}`, last.DecisionID)
		response, err := http.Post(b.URL+"/v1/outcomes", "application/json", strings.NewReader(body))
		b.must(err)
		if response.Body.Close(); response.StatusCode != http.StatusAccepted {
			t.Fatalf("got %s, want 202", response.Status)
		}
	}
	if receipt, err := b.api.Outcome(t.Context(), last); err != nil || !receipt.Pending || !receipt.Duplicate {
		t.Errorf("a repeat got %+v, %v", receipt, err)
	}
	if state := b.judging(last).State; state != "pending" || b.observations() != 0 {
		t.Errorf("before any verdict the state is %q, with %d observations", state, b.observations())
	}
	b.Kill()
	b.must(os.Remove(b.gate))
	b.must(os.RemoveAll(filepath.Join(b.Data, "decisions"))) // a power cut could lose them
	b.start(b.Data)
	testkit.Eventually(t, "every verdict", func() bool { return b.observations() == results })
}

func TestABrokenJudgeGivesAVisibleErrorAndNoOutcome(t *testing.T) {
	b := newBench(t)
	for text, want := range map[string]string{"error": "no grader today", "7": "not from 0 to 1", "NaN": "not from 0 to 1", "crash": "ended"} {
		o := b.result(text, true)
		if _, err := b.api.Outcome(t.Context(), o); !contract.JudgeFailed.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a failed judge and %q", text, err, want)
		}
		if j := b.judging(o); j.State != "failed" || !strings.Contains(j.Detail, want) {
			t.Errorf("%s: the decision shows %+v", text, j)
		}
	}
	if b.observations() != 0 {
		t.Errorf("got %d observations, want none", b.observations())
	}
	testkit.Eventually(t, "the error in the log", func() bool { return strings.Contains(b.Log(), "no grader today") })
	_, err := b.api.Outcome(t.Context(), b.result("1", true))
	if b.must(err); b.observations() != 1 {
		t.Error("the judge did not recover")
	}
}

func TestAWrongResultIsRefusedBeforeItIsQueued(t *testing.T) {
	b := newBench(t)
	for want, spoil := range map[string]func(*contract.Outcome){
		`did you mean "python"`: func(o *contract.Outcome) { o.Judge = "pyton" },
		"has no decision":       func(o *contract.Outcome) { o.DecisionID = "gone" },
		"was no candidate":      func(o *contract.Outcome) { o.Agent = "stranger" },
		"exactly one of":        func(o *contract.Outcome) { o.Success = new(true) },
		"go only with result":   func(o *contract.Outcome) { o.Result, o.Success, o.Wait = nil, new(true), true },
		`"../x.py"`:             func(o *contract.Outcome) { o.Result.Files = map[string]string{"../x.py": ""} },
		`"/x.py"`:               func(o *contract.Outcome) { o.Result.Files = map[string]string{"/x.py": ""} },
	} {
		o := b.result("1", false)
		spoil(&o)
		if _, err := b.api.Outcome(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNoJudgeRunsUnlessConfigured(t *testing.T) {
	b := &bench{T: t}
	b.start("")
	if _, err := b.api.Outcome(t.Context(), b.result("1", true)); err == nil || !strings.Contains(err.Error(), "none is configured") {
		t.Errorf("got %v", err)
	}
}

func TestTheAnswersFitTheContract(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		text   string
		wait   bool
		status int
	}{{"1", false, http.StatusAccepted}, {"1", true, http.StatusOK}, {"error", true, http.StatusBadGateway}} {
		id := b.result("", false).DecisionID
		body := fmt.Sprintf(`{"decision_id": %q, "result": {"text": %q}, "judge": "python", "wait": %v}`, id, c.text, c.wait)
		if answer := b.Call(t, "POST /v1/outcomes", body); answer.Status != c.status {
			t.Errorf("%s got %+v", body, answer)
		}
		b.Call(t, "GET /v1/decisions/"+id, "")
	}
}
