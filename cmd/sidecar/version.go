package main

import (
	"fmt"
	"runtime"
)

// release is also the Python package's version, in adapters/pyproject.toml.
const release = "0.2.0"

func version() string {
	return fmt.Sprintf("%s (%s, %s/%s)", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
