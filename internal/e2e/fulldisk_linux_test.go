package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// smallDisk mounts 160 MiB in a namespace of its own, which ends with the test.
func smallDisk(t *testing.T) string {
	folder := t.TempDir()
	holder := exec.CommandContext(t.Context(), testkit.Program(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size=160m tmpfs "$0" && echo mounted && read -r _`, folder)
	_, err := holder.StdinPipe()
	must(t, err)
	output, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() { _ = holder.Wait() }) // the test's end kills it
	if !bufio.NewScanner(output).Scan() {
		t.Skip("needs user namespaces, to mount a small disk")
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, folder)
}

// fill takes all of a disk but some bytes, and returns the file to remove.
func fill(t *testing.T, disk string, spare int64) string {
	var usage syscall.Statfs_t
	must(t, syscall.Statfs(disk, &usage))
	file, err := os.CreateTemp(disk, "")
	must(t, err)
	defer file.Close()
	must(t, syscall.Fallocate(int(file.Fd()), 0, 0, int64(usage.Bavail)*4096-spare))
	return file.Name()
}

func TestOnAFullDiskOutcomesAreRefusedAndHandoffsGoOn(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	serve := testkit.Serve{Data: filepath.Join(disk, "data")}
	s := testkit.Start(t, serve)
	teach(t, s, "a", 5, 0)
	wantRefusal := func() (decision string) {
		t.Helper()
		decision = handoff(t, s, `{`+codeTask+`, "candidates": ["a"]}`).ID
		refusal := testkit.As[contract.Problem](t, 503, s.Call(t, "POST /v1/outcomes", fmt.Sprintf(`{"decision_id": %q, "success": true}`, decision)))
		wantAll(t, refusal.Code+refusal.Detail+problems(t, s)["disk"], "storage_unavailable", "nothing was stored", "free some space")
		return decision
	}

	filler := fill(t, disk, 100<<20)
	wantRefusal()
	last := fill(t, disk, 0)
	wantRefusal()
	wantAll(t, string(s.Call(t, "GET /v1/export", "").Body), `"count":5`)
	must(t, s.Stop())
	wantNoStart(t, serve.Data, "has 0 MiB free")

	must(t, os.Remove(last))
	s = testkit.Start(t, serve)
	decision := wantRefusal()
	must(t, os.Remove(filler))
	outcome(t, s, `{"decision_id": %q, "success": true}`, decision)
	testkit.Eventually(t, "every part to recover", func() bool { return len(problems(t, s)) == 0 })
	if got := beliefs(t, s, "")[0].Observations; got != 6 {
		t.Errorf("%d observations for 6 acknowledged outcomes", got)
	}
}
