package llmtagger

import (
	"slices"
	"testing"

	"cadmas/plugins/sdk"
)

func FuzzAReplyStaysWithinTheVocabulary(f *testing.F) {
	const step = `{"text": "Fix it", "skill": "code", "context": {"difficulty": "hard"}}`
	f.Add(step)
	f.Add(`{"subtasks": [` + step + `,` + step + `]}`)
	v := vocabulary{[]string{"code", "math"}, map[string][]string{"difficulty": {"easy", "hard"}}}
	f.Fuzz(func(t *testing.T, reply string) {
		steps, _ := v.readSteps(reply)
		if tag, err := v.readTag(reply); err == nil {
			steps = append(steps, sdk.Subtask{Tag: tag})
		}
		for _, s := range steps {
			if !slices.Contains(v.skills, s.Tag.Skill) || len(s.Tag.Context) != 1 || !slices.Contains(v.labels["difficulty"], s.Tag.Context["difficulty"]) {
				t.Errorf("got %+v", s.Tag)
			}
		}
	})
}
