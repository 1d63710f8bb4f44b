package host_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

// withPuppet starts the built sidecar. handoff fails the test unless it gets
// an agent, and pid waits for the puppet to answer.
func withPuppet(t *testing.T) (sidecar *testkit.Sidecar, handoff func(text string) contract.Decision, pid func() int) {
	t.Helper()
	config := fmt.Sprintf("tagger: {plugin: %q, env: [PUPPET=tagger], timeout: 300ms}", puppetSettings(t, "").Plugin)
	sidecar = testkit.Start(t, testkit.Serve{Config: config})
	api := client.New(sidecar.URL, "")
	t.Cleanup(api.Close)
	handoff = func(text string) contract.Decision {
		d, err := api.Handoff(t.Context(), contract.Handoff{Task: &contract.Task{Text: text}, Candidates: []string{"a", "b"}})
		if err != nil || d.Agent == nil {
			t.Errorf("a handoff failed: %v", err)
		}
		if d.Degraded != (d.Context["fallback"] == "yes") || d.Degraded == (d.Skill == "puppet") && text != "bad label" {
			t.Errorf("a guess must be marked and kept apart: %+v", d)
		}
		return d
	}
	return sidecar, handoff, func() (pid int) {
		testkit.Eventually(t, "the tagger", func() bool {
			if d := handoff("who"); len(d.Tag.Rules) > 0 {
				pid, _ = strconv.Atoi(d.Tag.Rules[0])
			}
			return pid > 1
		})
		return pid
	}
}

func isGone(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestKillingAndStallingTheTaggerUnderLoadFailsNoHandoff(t *testing.T) {
	_, handoff, pid := withPuppet(t)
	var total, degraded atomic.Int64
	var done atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer done.Store(true)
	for range 16 {
		load.Go(func() {
			for !done.Load() && !t.Failed() {
				if total.Add(1); handoff("Fix this bug").Degraded {
					degraded.Add(1)
				}
			}
		})
	}
	for range 3 {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			victim := pid()
			_ = syscall.Kill(victim, signal) // on a busy machine it may have timed out already
			testkit.Eventually(t, "the victim to go", func() bool { return isGone(victim) })
		}
	}
	pid()
	if t.Logf("%d handoffs, %d of them degraded", total.Load(), degraded.Load()); degraded.Load() == 0 {
		t.Error("no fault was felt")
	}
	if !handoff("bad label").Degraded {
		t.Error("an impossible label was accepted")
	}
}

func TestEvenAStalledPluginDoesNotOutliveAKilledSidecar(t *testing.T) {
	sidecar, _, pid := withPuppet(t)
	plugin := pid()
	if err := syscall.Kill(plugin, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	sidecar.Kill()
	testkit.Eventually(t, "the plugin to go", func() bool { return isGone(plugin) })
}
