package check_test

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"cadmas/internal/plugin/check"
	"cadmas/internal/plugin/host"
	"cadmas/plugins/sdk"
)

func TestMain(m *testing.M) {
	if os.Getenv("AS_TAGGER") != "" {
		sdk.ServeTagger(careless{}, func(c careless) (careless, error) { return c, nil })
		return
	}
	os.Exit(m.Run())
}

// careless dies of an empty text, and takes any other for a difficulty.
type careless struct{}

func (careless) Tag(_ context.Context, task sdk.Task) (sdk.Tag, error) {
	if task.Text == "" {
		os.Exit(1)
	}
	return sdk.Tag{Skill: "code", Context: map[string]string{"difficulty": task.Text}}, nil
}

func TestEachFaultIsNamedAndGoodAnswersAreShown(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	s := host.Settings{Plugin: self, Env: []string{"AS_TAGGER=1"}, Timeout: time.Minute}
	if check.Run(t.Context(), s, []string{"hard", "extreme"}, &out, slog.New(slog.DiscardHandler)) == nil {
		t.Error("the plugin passed")
	}
	for _, want := range []string{
		"ok    exits when the sidecar goes", "FAIL  answers empty text", "code {difficulty=hard}",
		`FAIL  "extreme": its context gives difficulty as "extreme"`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in:\n%s", want, &out)
		}
	}
}
