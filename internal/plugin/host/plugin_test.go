package host_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/internal/plugin/host"
	"cadmas/plugins/sdk"
)

// TestMain lets this test binary be the bundled plugins, and a puppet.
func TestMain(m *testing.M) {
	switch mode := os.Getenv("PUPPET"); {
	case len(os.Args) == 4 && os.Args[1] == "plugin":
		fmt.Fprintln(os.Stderr, host.ServeBundled(os.Args[3]))
	case mode == "chatty":
		fmt.Println("hello there")
	case mode == "judge":
		sdk.ServeJudge(puppet{}, newPuppet)
	case mode != "":
		sdk.ServeTagger(puppet{Skill: "puppet"}, newPuppet)
	default:
		os.Exit(m.Run())
	}
}

// puppet does what a task's text says.
type puppet struct{ Skill string }

func newPuppet(p puppet) (puppet, error) {
	if p.Skill == "bad" {
		return p, errors.New("that skill will not do")
	}
	return p, nil
}

func (p puppet) Tag(ctx context.Context, task sdk.Task) (sdk.Tag, error) {
	tag := sdk.Tag{Skill: p.Skill, Confidence: 0.9, Rules: []string{strconv.Itoa(os.Getpid())}}
	switch task.Text {
	case "crash":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	case "panic":
		panic("oh no")
	case "error":
		return tag, errors.New("cannot \xff tell")
	case "no skill":
		tag.Skill = " "
	case "NaN":
		tag.Confidence = math.NaN()
	case "bad label":
		tag.Context = map[string]string{"difficulty": "impossible"}
	case "log":
		fmt.Println("printed")
		slog.WarnContext(ctx, "logged", "answer", 42, "@message", 1)
	case "look around":
		tag.Context = map[string]string{
			"env": strings.Join(os.Environ(), " "), "trace": trace.SpanContextFromContext(ctx).TraceID().String(),
			"task": fmt.Sprint(task.Metadata, task.Skills),
		}
	default:
		tag.Rules = append(tag.Rules, task.Text)
	}
	return tag, nil
}

func (p puppet) Judge(ctx context.Context, task sdk.Task, _ sdk.Result) (sdk.Verdict, error) {
	tag, err := p.Tag(ctx, task)
	return sdk.Verdict{Score: tag.Confidence}, err
}

func puppetSettings(t testing.TB, mode string) host.Settings {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return host.Settings{Plugin: self, Env: []string{"PUPPET=" + mode}, Timeout: time.Minute}
}

func startTagger(t testing.TB, first host.Settings, chain ...host.Link) (*host.Tagger, *transcript) {
	t.Helper()
	log := new(transcript)
	tagger, err := host.StartTagger(t.Context(), host.TaggerSettings{Settings: first, Chain: chain}, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tagger.Close() })
	return tagger, log
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}
