package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Go reuses a test's result until its code changes, or a variable or a file that
// its own process looked at. It cannot see what a child process is built from or
// reads, so these look at those files on the child's behalf.
var (
	dependOnBinarySources = sync.OnceFunc(func() { dependOn("go.mod", "api", "cmd", "core", "internal", "plugins", ":!*_test.go") })
	dependOnScripts       = sync.OnceFunc(func() { dependOn("examples", "plugins/*.py", "bench/*.py", "adapters/client") })
)

// dependOn looks at the files that match Git's pathspecs. A walk would also make
// a result depend on whatever else is in their folders.
func dependOn(pathspecs ...string) {
	list := exec.Command("git", append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, pathspecs...)...)
	list.Dir = Root()
	paths, _ := list.Output() // outside a clone, use go test -count=1
	for path := range strings.FieldsFuncSeq(string(paths), func(r rune) bool { return r == 0 }) {
		_, _ = os.Stat(filepath.Join(Root(), path))
	}
}
