//go:build !linux

package host

import "os/exec"

// confine does nothing here: a plugin exits when its Start stream ends.
func confine(*exec.Cmd) {}
