package regextagger_test

import (
	"strings"
	"testing"

	"cadmas/plugins/sdk"
)

func TestARulesFileThatWouldBeMisreadIsRefusedWithItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"rules:\n  - skill: billing\n    words:\n":               "line 3: a rule's words is empty",
		"rules:\n  - skill: billing\n    words:\n      -\n":      "line 4: a rule's words is empty",
		"rules:\n  - {skill: billing, pattern: ''}":              "line 2: a rule's pattern is empty",
		"rules:\n  - {skill: billing, words: [“refund”]}":        "line 2: a rule's words is in curly quotes",
		"rules:\n  - skill: billing\n    words: refund, invoice": "line 3: a rule's words must be a list",
		"rules:\n  - {skill: essay, min_length: '1000'}":         "line 2: a rule's min_length must be a whole number",
		"rules:\n  - {skill: billing, word: [refund]}":           `line 2: a rule has no field "word": use name, skill,`,
		"rules:\n  - refund":                                     "line 2: a rule must be a map",
		"rules:\n  - {skill: ops, pattern: \"INC-\\d+\"}":        "put a pattern in single quotes",
		"- {skill: billing, words: [refund]}":                    "line 1: the file must hold only rules:",
		"# nothing yet\n":                                        "holds no rules",
	} {
		if _, err := withRules(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", file, err, want)
		}
	}
}

func TestEveryDocumentOfARulesFileCounts(t *testing.T) {
	tagger, err := withRules(t, "rules: [{skill: ops, words: [outage]}]\n---\nrules: [{skill: billing, words: [refund]}]\n---\n")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{"An outage": "ops", "A refund": "billing"} {
		if tag, _ := tagger.Tag(t.Context(), sdk.Task{Text: text}); tag.Skill != want {
			t.Errorf("%q is %s, want %s", text, tag.Skill, want)
		}
	}
}
