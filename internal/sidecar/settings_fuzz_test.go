package sidecar

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cadmas/internal/config"
)

func FuzzSettings(f *testing.F) {
	path := filepath.Join(f.TempDir(), "cadmas.yaml")
	f.Add("retention: 30d\nlearning: &l\n  delta: 0.1\ntagger: {plugin: regex, config: {defaults: no}, chain: [{plugin: llm}]}\n", "CADMAS_TAGGER_ENV=[A, B=c]")
	f.Add("judges:\n  a: &j {plugin: tests, timeout: 1s}\n  b:\n    <<: *j\n  c: *j\n", "CADMAS_JUDGES={d: {plugin: tests}}")
	f.Fuzz(func(t *testing.T, file, variable string) {
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		settings := DefaultSettings()
		if _, err := config.Load(&settings, config.Sources{File: path, Environ: []string{variable}}); err != nil && !strings.Contains(err.Error(), ": ") {
			t.Errorf("the error names no place: %v", err)
		}
	})
}
