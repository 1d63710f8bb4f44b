package roles_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/encoder"
	"cadmas/internal/team/roles"
)

func TestTheDefaultPoolHasARoleForCommonQueries(t *testing.T) {
	pool := roles.Default()
	vectors, _ := encoder.NGrams{}.Encode(t.Context(), pool.Texts()...)
	for query, want := range map[string]string{
		"Write a Python function that reverses a linked list":       "programmer",
		"How many integers below 100 are divisible by 7?":           "mathematician",
		"What force accelerates a 2 kg mass at 3 m/s²?":             "scientist",
		"Can the court void a contract that was signed by a minor?": "scholar",
		"Please check my proposal for mistakes":                     "reviewer",
		"Hello":                                                     "analyst",
	} {
		relevance := roles.Relevance(encoder.NGrams{}.Vector(query), vectors)
		if got := pool.Roles[floats.MaxIdx(relevance)].Name; got != want {
			t.Errorf("%q is nearest to the %s (%v), want the %s", query, got, relevance, want)
		}
	}
}

func read(t *testing.T, text string) (roles.Pool, error) {
	path := filepath.Join(t.TempDir(), "roles.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return roles.Read(path)
}

func TestAPoolNeedsOnlyNamesAndDescriptions(t *testing.T) {
	pool, err := read(t, "\ufeffroles:\r\n  - {name: nurse, description: Triage.}\r\nsummarizer: {name: chair}\r\n")
	if prompts := pool.Prompts(); err != nil || prompts["nurse"] != "You are the nurse. Triage." || prompts["chair"] != roles.Default().Summarizer.Prompt {
		t.Errorf("got %q, error %v", prompts, err)
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "there are 0 roles",
		"roles: [{name: a}]":            `"a" has no description`,
		"roles: [{description: d}]":     "the name of role 1 is blank",
		"roles: [{name: a, promt: hi}]": "line 1: field promt not found",
		"roles: [{name: a, description: d}, {name: A, description: d}]": `two roles are named "A"`,
		"roles: [{name: summarizer, description: d}]":                   "the summarizer's name",
		"roles: [" + strings.Repeat("{name: a},", 17) + "]":             "list 1 to 16",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
