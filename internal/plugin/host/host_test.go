package host_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/internal/plugin/host"
	"cadmas/internal/testkit"
	"cadmas/internal/testkit/llmtest"
	"cadmas/plugins/sdk"
)

func mustTag(t *testing.T, tagger *host.Tagger, text string) sdk.Tag {
	t.Helper()
	tag, err := tagger.Tag(t.Context(), sdk.Task{Text: text})
	if err != nil {
		t.Errorf("%.40q: %v", text, err)
		tag.Rules = []string{"", ""}
	}
	return tag
}

func TestEveryCallerGetsItsOwnAnswerWhileAnotherHangs(t *testing.T) {
	tagger, _ := startTagger(t, puppetSettings(t, "tagger"))
	go tagger.Tag(t.Context(), sdk.Task{Text: "hang"}) //nolint:errcheck // it ends with the test
	var callers sync.WaitGroup
	for i := range 500 {
		callers.Go(func() {
			if text := fmt.Sprint("task ", i); mustTag(t, tagger, text).Rules[1] != text {
				t.Errorf("%s got another's answer", text)
			}
		})
	}
	callers.Wait()
	mustTag(t, tagger, strings.Repeat("past gRPC's own limit, and not UTF-8 \xff", 150_000))
}

func TestAPluginSeesTheTaskTheTraceAndOnlyTheNamedVariables(t *testing.T) {
	t.Setenv("NAMED", "passed")
	t.Setenv("UNNAMED", "withheld")
	s := puppetSettings(t, "tagger")
	s.Env = append(s.Env, "NAMED")
	tagger, log := startTagger(t, s)
	id := trace.TraceID{1, 2, 3}
	ctx := trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID{4}}))

	tag, err := tagger.Tag(ctx, sdk.Task{Text: "look around", Metadata: map[string]any{"repo": "x"}, Skills: []string{"code"}})
	if err != nil || tag.Context["trace"] != id.String() || tag.Context["task"] != "map[repo:x] [code]" {
		t.Errorf("got %v, %v", tag.Context, err)
	}
	if env := tag.Context["env"]; !strings.Contains(env, "NAMED=passed") || strings.Contains(env, "withheld") {
		t.Errorf("its environment is %s", env)
	}
	if _, err := tagger.Tag(ctx, sdk.Task{Text: "log"}); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "its output in the log", func() bool {
		return log.has("msg=printed") && log.has("level=WARN msg=logged") && log.has("answer=42 trace_id="+id.String())
	})
}

func TestAWrongAnswerCostsOneCallAndNoRestart(t *testing.T) {
	tagger, log := startTagger(t, puppetSettings(t, "tagger"))
	pid := mustTag(t, tagger, "").Rules[0]
	for text, want := range map[string]string{"panic": "oh no", "error": "cannot", "no skill": "no skill", "NaN": "not from 0 to 1"} {
		if _, err := tagger.Tag(t.Context(), sdk.Task{Text: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if mustTag(t, tagger, "").Rules[0] != pid {
		t.Error("the plugin was restarted")
	}
	if !log.has("handoffs are degraded") {
		t.Error("the log does not show the failures")
	}
}

func TestAPluginThatCrashesOrHangsIsRestartedWithBackOff(t *testing.T) {
	for _, fault := range []string{"crash", "hang"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			s := puppetSettings(t, "tagger")
			s.Timeout = 300 * time.Millisecond
			tagger, log := startTagger(t, s)
			// Callers who give up before the timeout must not hide a hang.
			testkit.Eventually(t, "a call that is refused at once, and a longer pause", func() bool {
				ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
				defer cancel()
				_, err := tagger.Tag(ctx, sdk.Task{Text: fault})
				return strings.Contains(err.Error(), "down until its restart") && log.has("restart_in=400ms")
			})
			testkit.Eventually(t, "an answer", func() bool {
				_, err := tagger.Tag(t.Context(), sdk.Task{})
				return err == nil && tagger.Healthy()
			})
		})
	}
}

func TestAJudgeThatHangsIsRestarted(t *testing.T) {
	s := puppetSettings(t, "judge")
	s.Timeout = 300 * time.Millisecond
	judge, err := host.StartJudge(t.Context(), s, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer judge.Close()
	if _, err := judge.Judge(t.Context(), sdk.Task{Text: "hang"}, sdk.Result{}); err == nil || !strings.Contains(err.Error(), "no answer within 300ms") {
		t.Errorf("got %v", err)
	}
	testkit.Eventually(t, "a verdict", func() bool {
		verdict, _ := judge.Judge(t.Context(), sdk.Task{}, sdk.Result{})
		return verdict.Score == 0.9
	})
}

func TestTheNameLLMMeansAJudgeAmongJudges(t *testing.T) {
	url := llmtest.Chat(t, func(c llmtest.Call) (string, error) {
		if !strings.Contains(c.Question, `{"role":"assistant","name":"bo","content":"41"}`) {
			return `{"reason": "Too little.", "verdict": "cannot_tell"}`, nil
		}
		return `{"reason": "It is 42.", "verdict": "fail", "at_fault": "agent_2"}`, nil
	})
	judge, err := host.StartJudge(t.Context(), host.Settings{Plugin: "llm", Config: map[string]any{"url": url, "model": "m"}}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer judge.Close()
	for want, transcript := range map[sdk.Verdict][]sdk.Message{
		{Abstained: true, Detail: "the model cannot tell: Too little."}: nil,
		{Detail: "It is 42.", AtFault: "bo"}:                            {{Role: "assistant", Name: "ada"}, {Role: "assistant", Name: "bo", Content: "41"}},
	} {
		if got, err := judge.Judge(t.Context(), sdk.Task{}, sdk.Result{Text: "41", Transcript: transcript}); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestAChainAsksTheNextTaggerOnlyWhenUnsure(t *testing.T) {
	tagger, _ := startTagger(t, host.Settings{Plugin: "regex", Timeout: time.Minute}, host.Link{Settings: puppetSettings(t, "tagger")})
	for text, want := range map[string]string{"Write a Python function that sorts": "code", "hmm": "puppet"} {
		if got := mustTag(t, tagger, text).Skill; got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
	if tag, err := tagger.Tag(t.Context(), sdk.Task{Text: "panic"}); err == nil || tag.Skill != "general" {
		t.Errorf("got %v and %v, want the unsure tag with the error", tag, err)
	}
	steps, err := tagger.Decompose(t.Context(), sdk.Task{Text: "1. Refactor the parser\n2. hmm"})
	if err != nil || len(steps) != 2 || steps[0].Tag.Skill != "code" || steps[1].Tag.Skill != "" {
		t.Errorf("got %v and %v, want the unsure step left untagged", steps, err)
	}
}

func TestAPluginThatCannotWorkStopsTheStart(t *testing.T) {
	program, err := os.ReadFile(puppetSettings(t, "").Plugin)
	if err != nil {
		t.Fatal(err)
	}
	for want, adjust := range map[string]func(*host.Settings){
		"":                        func(s *host.Settings) { s.Checksum = fmt.Sprintf("SHA256:%X", sha256.Sum256(program)) },
		"has another SHA-256":     func(s *host.Settings) { s.Checksum = strings.Repeat("0", 64) },
		"is not a SHA-256":        func(s *host.Settings) { s.Checksum = "abcd" },
		"that skill will not do":  func(s *host.Settings) { s.Config = map[string]any{"skill": "bad"} },
		`unknown setting "skil"`:  func(s *host.Settings) { s.Config = map[string]any{"skil": "code"} },
		"is a judge":              func(s *host.Settings) { s.Env = []string{"PUPPET=judge"} },
		"hello there":             func(s *host.Settings) { s.Env = []string{"PUPPET=chatty"} },
		"use llm, regex, tests":   func(s *host.Settings) { s.Plugin = "regexp" },
		"chmod +x":                func(s *host.Settings) { s.Plugin = testkit.WriteFile(t, "plugin", "") },
		"write NAME or NAME=valu": func(s *host.Settings) { s.Env = []string{"$KEY"} },
	} {
		s := host.TaggerSettings{Settings: puppetSettings(t, "tagger")}
		adjust(&s.Settings)
		tagger, err := host.StartTagger(t.Context(), s, slog.New(slog.DiscardHandler))
		if err == nil {
			_ = tagger.Close()
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkTagThroughAProcess shows what batching gains: compare one caller
// with 32.
func BenchmarkTagThroughAProcess(b *testing.B) {
	tagger, _ := startTagger(b, host.Settings{Plugin: "regex", Timeout: time.Minute})
	task := sdk.Task{Text: strings.Repeat("The retry test fails with a TypeError in client.py after the upgrade. ", 15)}
	for _, callers := range []int{1, 32} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for range b.N/callers + 1 {
						if _, err := tagger.Tag(b.Context(), task); err != nil {
							b.Error(err)
						}
					}
				})
			}
			all.Wait()
		})
	}
}
