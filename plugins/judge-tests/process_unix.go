//go:build unix

package testjudge

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	nobody     = 65534
	watchEvery = 50 * time.Millisecond
)

// runGroup runs a command and kills what it leaves behind.
func runGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _ = cmd.Cancel() }()
	return cmd.Wait()
}

// runSandboxed runs bubblewrap, and from the moment that begun is closed calls
// stop if its processes together use too much memory. The kernel limits only
// each by itself.
func runSandboxed(cmd *exec.Cmd, begun <-chan struct{}, memory Bytes, stop func(error)) error {
	if os.Geteuid() == 0 {
		// Root is exempt from the limit on processes, even in a namespace.
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	etc, err := openMadeUpFiles()
	for _, file := range etc {
		defer file.Close()
	}
	if err != nil {
		return err
	}
	info, infoWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer info.Close()
	cmd.Dir, cmd.ExtraFiles = "/", append([]*os.File{infoWriter}, etc...)
	err = cmd.Start()
	infoWriter.Close()
	if err != nil {
		return err
	}
	var sandbox struct {
		Pid int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&sandbox) != nil {
		stop(errUnwatched)
	}
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ended := make(chan struct{})
	defer close(ended)
	watcher.Go(func() {
		select {
		case <-begun:
			watchMemory(sandbox.Pid, memory, ended, stop)
		case <-ended:
		}
	})
	return cmd.Wait()
}

func watchMemory(pid int, limit Bytes, ended <-chan struct{}, stop func(error)) {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ended:
			return
		case <-tick:
			if memoryInUse(pid) > limit {
				stop(fmt.Errorf("stopped at the memory limit of %s", limit))
				return
			}
		}
	}
}

// memoryInUse reads the sandbox's own /proc, which lists its processes alone.
// What cannot be read has ended.
func memoryInUse(pid int) (total Bytes) {
	proc, err := procfs.NewFS(fmt.Sprintf("/proc/%d/root/proc", pid))
	if err != nil {
		return 0
	}
	processes, _ := proc.AllProcs()
	for _, p := range processes {
		if status, err := p.NewStatus(); err == nil {
			total += Bytes(status.RssAnon + status.RssShmem)
		}
	}
	return total
}
