package llmtagger_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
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
	// Each round has one request of each skill, so that a slow model can be
	// given some of them: -run 'RealModel/[0-2]'.
	right, total := 0, 0
	for round := range len(requests["code"]) {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			for _, skill := range slices.Sorted(maps.Keys(requests)) {
				tag, err := tagger.Tag(t.Context(), sdk.Task{Text: requests[skill][round]})
				if err != nil {
					t.Error(err)
				}
				if total++; tag.Skill == skill {
					right++
				}
				t.Logf("%s was tagged %s: %d of %d right so far", skill, tag.Skill, right, total)
			}
		})
	}
}
