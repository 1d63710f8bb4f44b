// Package testjudge grades a result by running a command on it in a sandbox.
package testjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"cadmas/plugins/sdk"
)

// Judge runs one configured command. It is safe for concurrent use.
type Judge struct {
	settings Settings
	// bwrap is the path of bubblewrap, or empty if the user opted out.
	bwrap string
}

// Serve runs the judge as a plugin process.
func Serve() { sdk.ServeJudge(DefaultSettings(), New) }

// New checks the settings and tries the sandbox, so that a judge that cannot
// work says so before it is given any result.
func New(s Settings) (*Judge, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	j := &Judge{settings: s}
	if s.Sandbox {
		var err error
		if j.bwrap, err = findBubblewrap(); err != nil {
			return nil, err
		}
	} else {
		slog.Warn("the sandbox is off, so agents' code runs with the sidecar's own rights")
	}
	if err := j.selfTest(); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Judge) selfTest() error {
	program := j.settings.Command[0]
	if isInside(strings.TrimPrefix(program, "./")) && strings.Contains(program, "/") {
		program = "sh" // the result may bring the program
	}
	command := []string{"sh", "-c", `command -v "$0"`, program}
	problem := fmt.Sprintf("command: %s is not in the sandbox: give its full path, and its folder under mounts", program)
	if len(j.settings.SelfTest) > 0 {
		command, problem = j.settings.SelfTest, "self_test failed"
	}
	archive, err := j.pack(nil)
	if err != nil {
		return err
	}
	r, err := j.run(context.Background(), command, archive)
	switch {
	case err != nil:
		return fmt.Errorf("%w; if this machine can have no sandbox and the code is trusted, set sandbox: false", err)
	case r.limit != nil || r.status != 0:
		return fmt.Errorf("%s (%s)", problem, strings.Join(strings.Fields(r.detail()), " "))
	}
	return nil
}

// Judge scores a result 1 if the command passes on it, and 0 if it fails or
// passes a limit. With a JUnit report, a failure scores the share of tests that
// passed.
func (j *Judge) Judge(ctx context.Context, _ sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	if len(result.Files) > 0 {
		return j.grade(ctx, result.Files)
	}
	whole, trimmed := extractCode(result.Text, j.settings.File)
	if strings.TrimSpace(whole) == "" {
		return sdk.Verdict{Detail: "the result holds no code"}, nil
	}
	verdict, err := j.grade(ctx, map[string]string{j.settings.File: whole})
	if err != nil || verdict.Score == 1 || trimmed == whole || trimmed == "" {
		return verdict, err
	}
	// Only a run can tell an example from the call that a program needs.
	second, err := j.grade(ctx, map[string]string{j.settings.File: trimmed})
	if err == nil && second.Score < verdict.Score {
		return verdict, nil
	}
	return second, err
}

func (j *Judge) grade(ctx context.Context, files map[string]string) (sdk.Verdict, error) {
	archive, err := j.pack(files)
	if errors.Is(err, errClash) {
		return sdk.Verdict{Detail: err.Error()}, nil
	} else if err != nil {
		return sdk.Verdict{}, err
	}
	r, err := j.run(ctx, j.settings.Command, archive)
	switch {
	case err != nil:
		return sdk.Verdict{}, err
	case r.limit == nil && j.settings.JUnit != "":
		return j.byReport(ctx, r)
	case r.limit == nil && r.status == 0:
		return sdk.Verdict{Score: 1, Detail: r.detail()}, nil
	}
	return sdk.Verdict{Detail: r.detail()}, nil
}

func (r run) detail() string {
	headline := cmp.Or(r.limit, fmt.Errorf("exit status %d", r.status))
	return strings.TrimSpace(headline.Error() + "\n" + r.output)
}
