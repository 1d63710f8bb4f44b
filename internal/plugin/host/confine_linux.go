package host

import (
	"os/exec"
	"syscall"
)

// confine has the kernel kill the plugin when the sidecar dies, even if it is
// too stuck to notice, and makes stopping it stop its children too.
func confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
