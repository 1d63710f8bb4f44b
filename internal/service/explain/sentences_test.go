package explain_test

import (
	"strings"
	"testing"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
)

func TestAnExplanationClaimsOnlyWhatIsKnown(t *testing.T) {
	named := []contract.Report{{Agent: "sales", Finding: contract.Finding{Why: conversation.Reviewed}}}
	opinion := func(words ...string) contract.Record {
		return contract.Record{Decision: contract.Decision{Triage: &contract.Triage{Agent: "sales", Confidence: 0.965, Words: words}}}
	}
	for name, c := range map[string]struct {
		record    contract.Record
		want, not string
	}{
		"a review is a person's word":       {contract.Record{Outcomes: named, Review: &contract.Reviewed{}}, "A person has said", "An outcome named"},
		"an outcome is not":                 {contract.Record{Outcomes: named}, "An outcome named", "person"},
		"a chance comes with its grounds":   {opinion("buy"), "a chance of 96%", "learned nothing"},
		"without grounds there is no guess": {opinion(), "learned nothing", "96%"},
	} {
		if story := strings.Join(explain.Sentences(c.record), " "); !strings.Contains(story, c.want) || strings.Contains(story, c.not) {
			t.Errorf("%s: got %q", name, story)
		}
	}
}
