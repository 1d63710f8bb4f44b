package llmtagger_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"cadmas/plugins/sdk"
	llmtagger "cadmas/plugins/tagger-llm"
)

// The accuracy is the model's, so it is reported. That every reply fits the
// schema is the tagger's, so it is required.
func TestAgainstARealModel(t *testing.T) {
	s := llmtagger.DefaultSettings()
	if s.URL, s.Model = os.Getenv("LLM_URL"), cmp.Or(os.Getenv("LLM_MODEL"), "default"); s.URL == "" {
		t.Skip("needs the base URL of a model's endpoint in LLM_URL")
	}
	tagger, err := llmtagger.New(s)
	if err != nil {
		t.Fatal(err)
	}
	var requests map[string][]string
	data, err := os.ReadFile("../testdata/unseen-requests.yaml")
	if err := cmp.Or(err, yaml.Unmarshal(data, &requests)); err != nil {
		t.Fatal(err)
	}
	right, total := 0, 0
	for _, skill := range slices.Sorted(maps.Keys(requests)) {
		answers := map[string]int{}
		for _, text := range requests[skill] {
			tag, err := tagger.Tag(t.Context(), sdk.Task{Text: text})
			if err != nil {
				t.Errorf("%q: %v", text, err)
			}
			answers[tag.Skill]++
		}
		right, total = right+answers[skill], total+len(requests[skill])
		t.Logf("%s was tagged %v", skill, answers)
	}
	t.Logf("%d of %d right", right, total)
}
