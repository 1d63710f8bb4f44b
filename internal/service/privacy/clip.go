package privacy

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// How many bytes of each end of a text are kept with its decision, seen by a tagger
// or by triage, and kept for a judge.
const (
	StoredText = 512
	TaggedText = 8 << 10
	JudgedText = 32 << 10
)

// maxMetadata bounds the bytes of a task's metadata that plugins see.
const maxMetadata = 64 << 10

// Clip keeps n bytes of each end of a text, since the question often comes last.
func Clip(text string, n int) string {
	if len(text) <= 2*n {
		return text
	}
	return strings.ToValidUTF8(text[:n]+"\n…\n"+text[len(text)-n:], "")
}

// ClipMetadata leaves out the largest entries until the rest fit in maxMetadata.
func ClipMetadata(metadata map[string]any) map[string]any {
	if len(metadata) == 0 {
		return metadata
	}
	sizes, total := make(map[string]int, len(metadata)), 0
	for key, value := range metadata {
		data, _ := json.Marshal(value) // it came from JSON
		sizes[key] = len(key) + len(data)
		total += sizes[key]
	}
	if total <= maxMetadata {
		return metadata
	}
	kept, free := map[string]any{}, maxMetadata
	for _, key := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[a]-sizes[b], strings.Compare(a, b)) }) {
		if free -= sizes[key]; free < 0 {
			break
		}
		kept[key] = metadata[key]
	}
	return kept
}
