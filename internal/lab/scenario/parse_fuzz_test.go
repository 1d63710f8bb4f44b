package scenario

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, name := range Bundled() {
		text, err := Source(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := Parse("mine.yaml", text); err != nil && strings.TrimSpace(err.Error()) == "" {
			t.Error("the refusal gives no cause")
		}
	})
}
