package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in a release's build.
var release string

// version falls back on what Go stamps from the checkout: its tag or its commit.
func version() string {
	stamped := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = cmp.Or(info.Main.Version, stamped)
	}
	return fmt.Sprintf("%s (%s, %s/%s)", cmp.Or(release, stamped), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
