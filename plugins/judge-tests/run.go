package testjudge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	keptOutput  = 2 << 10
	maxReport   = 16 << 20
)

// script unpacks its input and runs the command. On its standard output it
// says that the command is about to start, and afterwards gives the report.
// Whatever fails before that line is the judge's fault and not the agent's.
const script = `
report=$1; shift
tar -xf - || exit
command -v "$1" >/dev/null || { echo "$1 was not found" >&2; exit 127; }
echo started
"$@" </dev/null >&2
status=$?
if [ -f "./$report" ]; then cat "./$report"; fi
exit $status`

// run is how a command ended.
type run struct {
	status int
	// limit is the one that it passed, if any.
	limit  error
	output string // the end of it
	report []byte
}

// run returns an error only if the command never had its chance.
func (j *Judge) run(caller context.Context, command []string, archive []byte) (run, error) {
	s := j.settings
	ctx, stop := context.WithCancelCause(caller)
	defer stop(nil)
	timer := time.AfterFunc(s.Timeout, func() { stop(fmt.Errorf("stopped at the time limit of %s", s.Timeout)) })
	defer timer.Stop()

	command = append([]string{"/bin/sh", "-c", script, "sh", s.JUnit}, command...)
	tooMuch := func() { stop(fmt.Errorf("stopped at the output limit of %s", s.Output)) }
	output := &capped{tail: keptOutput, limit: int64(s.Output), exceeded: tooMuch}
	report := &capped{limit: maxReport, exceeded: tooMuch, begun: make(chan struct{})}
	prepare := func(command []string, home string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = bytes.NewReader(archive), report, output, j.environment(home)
		cmd.WaitDelay = time.Second
		return cmd
	}
	var cmd *exec.Cmd
	var err error
	if s.Sandbox {
		cmd = prepare(append(j.bubblewrap(), command...), "/tmp")
		err = runSandboxed(cmd, report.begun, s.Memory, stop)
	} else {
		dir, tempErr := os.MkdirTemp("", "cadmas-judge")
		if tempErr != nil {
			return run{}, tempErr
		}
		defer os.RemoveAll(dir)
		cmd = prepare(command, dir)
		cmd.Dir = dir
		err = runGroup(cmd)
	}
	r := run{status: cmd.ProcessState.ExitCode(), limit: context.Cause(ctx), output: output.String()}
	var started bool
	switch r.report, started = bytes.CutPrefix(report.kept, []byte("started\n")); {
	case caller.Err() != nil:
		return run{}, caller.Err()
	case !started:
		return run{}, fmt.Errorf("the command could not be started: %s (%w)", strings.Join(strings.Fields(r.output), " "), cmp.Or(r.limit, err))
	case errors.Is(r.limit, errUnwatched):
		return run{}, r.limit
	}
	return r, nil
}

func (j *Judge) environment(home string) []string {
	path := defaultPath
	if !j.settings.Sandbox {
		path = cmp.Or(os.Getenv("PATH"), path)
	}
	env := []string{"PATH=" + path, "HOME=" + home, "TMPDIR=" + home, "LANG=C.UTF-8"}
	if j.settings.Sandbox {
		// Java sizes its heap and its threads by the machine, and so would not
		// start within the limits on a large one.
		java := fmt.Sprintf("-XX:MaxRAM=%d -XX:MaxRAMPercentage=50 -XX:ActiveProcessorCount=2", int64(j.settings.Memory))
		env = append(env, "USER="+sandboxUser, "LOGNAME="+sandboxUser, "JAVA_TOOL_OPTIONS="+java)
	}
	for name, value := range j.settings.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// capped keeps what is written to it up to a limit, and reports any more.
type capped struct {
	limit    int64
	exceeded func()
	// tail, if set, is how much of the end to keep.
	tail int
	// begun, if there is one, is closed by the first write.
	begun chan struct{}

	total int64
	kept  []byte
}

func (c *capped) Write(p []byte) (int, error) {
	if c.total == 0 && len(p) > 0 && c.begun != nil {
		close(c.begun)
	}
	if c.total += int64(len(p)); c.total > c.limit {
		c.exceeded()
	}
	if c.total-int64(len(p)) <= c.limit {
		c.kept = append(c.kept, p...)
	}
	if c.tail > 0 && len(c.kept) > c.tail {
		c.kept = c.kept[:copy(c.kept, c.kept[len(c.kept)-c.tail:])]
	}
	return len(p), nil
}

func (c *capped) String() string { return strings.ToValidUTF8(string(c.kept), "") }
