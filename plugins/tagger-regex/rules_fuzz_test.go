package regextagger

import (
	"strings"
	"testing"

	"cadmas/plugins/sdk"
)

func FuzzRulesAndText(f *testing.F) {
	f.Add([]byte("rules:\n- {name: a, skill: billing, words: [^refund 3 orders], up_to: 2}\n- {context: {difficulty: hard}, with: [a], pattern: 'x+'}"),
		"1. Refund 12 orders\n   ```\n   - x\n   ```\n2) İstanbul’s bug, step 3: fix")
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		taggers := []*Tagger{Default()}
		if rules, err := parseRules(file); err == nil {
			if own, err := New(Settings{Rules: rules}); err == nil {
				taggers = append(taggers, own)
			}
		}
		for _, tagger := range taggers {
			task := sdk.Task{Text: text, Skills: strings.Fields(text)}
			tag, _ := tagger.Tag(t.Context(), task)
			steps, _ := tagger.Decompose(t.Context(), task)
			if tag.Skill == "" || !(tag.Confidence >= 0 && tag.Confidence <= 1) || len(steps) > maxSteps {
				t.Errorf("got %+v and %d steps", tag, len(steps))
			}
		}
	})
}

func FuzzThePrefilterHidesNoMatch(f *testing.F) {
	f.Add(`(?i)select .* from|(k8s){1,2}`, "SELECT a FROM b")
	f.Fuzz(func(t *testing.T, source, line string) {
		p, err := compilePattern(source)
		if err != nil || strings.ContainsAny(line, "\r\n") {
			return
		}
		line = strings.ToValidUTF8(line, "") // as it is in a request
		if got, want := p.matches(line, lowerCase(line)), p.expr.MatchString(line); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
