package testkit

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// SmallDisk mounts 160 MiB in a namespace of its own, which ends with the test.
func SmallDisk(t testing.TB) string {
	folder := t.TempDir()
	holder := exec.CommandContext(t.Context(), Program(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size=160m tmpfs "$0" && echo mounted && read -r _`, folder)
	_, err := holder.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := holder.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = holder.Wait() }) // the test's end kills it
	if !bufio.NewScanner(output).Scan() {
		t.Skip("needs user namespaces, to mount a small disk")
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, folder)
}

// FillDisk takes all of a disk but some bytes, and returns the file to remove.
func FillDisk(t testing.TB, disk string, spare int64) string {
	var usage syscall.Statfs_t
	if err := syscall.Statfs(disk, &usage); err != nil {
		t.Fatal(err)
	}
	file, err := os.CreateTemp(disk, "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := syscall.Fallocate(int(file.Fd()), 0, 0, int64(usage.Bavail)*4096-spare); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}
