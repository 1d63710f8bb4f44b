package e2e

import (
	"strings"
	"testing"
	"unicode"

	"cadmas/internal/testkit"
)

func TestUsersTextCannotReorderOrRedrawATerminal(t *testing.T) {
	t.Parallel()
	s := start(t)
	const agent = "safe\u202egnp\u2066.客服"
	id := handoff(t, s, `{"task": {"text": "a\u001b[2J\u009b\u200f\rb", "skill": "co\u202bde", "context": {}}, "candidates": ["`+agent+`"]}`).ID
	outcome(t, s, `{"decision_id": %q, "success": true}`, id)
	sheet := testkit.WriteFile(t, "runs.csv", "text,"+agent+",other\none,1,0\ntwo,1,0\n")
	unprintable := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

	for _, args := range [][]string{{"beliefs", "--url", s.URL}, {"explain", "--url", s.URL}, {"replay", sheet}, {"replay", "no/" + agent}} {
		output, _ := testkit.Run(t, args...)
		if strings.ContainsFunc(output, unprintable) || !strings.Contains(output, "safe\uFFFDgnp\uFFFD.客服") {
			t.Errorf("%s printed %+q", args[0], output)
		}
	}
	for _, args := range [][]string{{"beliefs", "--json", "--url", s.URL}, {"export", "--url", s.URL}, {"replay", "--json", sheet}} {
		if output, err := testkit.Run(t, args...); !strings.Contains(output, agent) {
			t.Errorf("%s changed the data: %+q, %v", args[0], output, err)
		}
	}
}
