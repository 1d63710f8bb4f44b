package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheSidecarThePythonPackageAndTheChangelogHaveOneVersion(t *testing.T) {
	for path, want := range map[string]string{
		"../../adapters/pyproject.toml": "\nversion = \"" + release + "\"\n",
		"../../CHANGELOG.md":            "\n## " + release + "\n",
	} {
		if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q: %v", path, want, err)
		}
	}
}
