//go:build !unix

package testjudge

import (
	"errors"
	"os/exec"
)

var errNoShell = errors.New("this judge needs Linux or, without its sandbox, another Unix")

func runGroup(*exec.Cmd) error { return errNoShell }

func runSandboxed(*exec.Cmd, <-chan struct{}, Bytes, func(error)) error { return errNoShell }
