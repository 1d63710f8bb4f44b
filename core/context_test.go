package core

import (
	"strings"
	"testing"
)

func TestContextsIgnoreCaseAndOuterSpaces(t *testing.T) {
	got, want := labelled(t, " Tool_Use =TRUE,difficulty= Hard "), labelled(t, "difficulty=hard,tool_use=yes")
	if got != want || got.String() != "difficulty=hard,tool_use=yes" {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnAccentHasOneSpelling(t *testing.T) {
	if got, want := labelled(t, "shop=cafe\u0301"), labelled(t, "shop=caf\u00e9"); got != want {
		t.Errorf("got %+q, want %+q", got, want)
	}
}

func TestAContextIncludesItsParts(t *testing.T) {
	whole := labelled(t, "difficulty=hard,repo=django")
	for part, want := range map[string]bool{"": true, "repo=django": true, "po=django": false, "repo=djan": false, "difficulty=easy": false} {
		if got := whole.Includes(labelled(t, part)); got != want {
			t.Errorf("%q: got %v", part, got)
		}
	}
}

func TestWrongContextsAreRefused(t *testing.T) {
	nine := map[string]string{}
	for _, name := range "abcdefghi" {
		nine[string(name)] = "x"
	}
	for want, labels := range map[string]map[string]string{
		"easy, medium, hard": {"difficulty": "extreme"},
		"limit is 8":         nine,
		"keep one":           {"repo": "a", "REPO": "b"},
		"need text":          {"repo": " "},
	} {
		if _, err := NewContext(labels); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", labels, err, want)
		}
	}
}
