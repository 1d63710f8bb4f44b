// Package testkit gives tests the real parts they run against: the built
// binary, system programs and recorded outcomes.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Root returns the top folder of the checkout.
func Root() string { return root }

// root is found before a test can change the working folder.
var root = func() string {
	module, _ := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(module)))
}()

// Program returns the path of a system program. Without it the test skips,
// or fails if REQUIRE_PROGRAMS is set, as it is in CI.
func Program(t testing.TB, name string) string {
	t.Helper()
	dependOnScripts()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if os.Getenv("REQUIRE_PROGRAMS") != "" {
		t.Fatalf("%s is required but is not on PATH", name)
	}
	t.Skipf("needs %s on PATH", name)
	return ""
}

// Data returns the path of a public data set in the folder that BENCHMARK_DATA
// names. The sets are not part of the project, so the test skips without them.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("BENCHMARK_DATA")
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); dir == "" || err != nil {
		t.Skipf("needs the public data set %s in the folder that BENCHMARK_DATA names", name)
	}
	return path
}
