package testjudge

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// Settings are the plugin's `config` section.
type Settings struct {
	Command   []string          `yaml:"command" doc:"The program and its arguments; exit status 0 is a pass."`
	SelfTest  []string          `yaml:"self_test" doc:"A command that must pass in the sandbox at start-up, to show that the tools are there."`
	File      string            `yaml:"file" doc:"Where the code in a result's text is saved, if the result has no files."`
	Fixture   string            `yaml:"fixture" doc:"A folder that is copied under each result."`
	Protect   []string          `yaml:"protect" doc:"Patterns for files and folders of the fixture that a result cannot replace."`
	JUnit     string            `yaml:"junit" doc:"The JUnit XML report that the command writes, for partial credit."`
	Timeout   time.Duration     `yaml:"timeout" doc:"How long a run may take."`
	Memory    Bytes             `yaml:"memory" doc:"The memory of a run's processes together, and the space for its files."`
	Processes int               `yaml:"processes" doc:"How many processes and threads a run may have."`
	Output    Bytes             `yaml:"output" doc:"How much a run may print."`
	Mounts    []string          `yaml:"mounts" doc:"Further paths that a run may read, such as a virtual environment."`
	Env       map[string]string `yaml:"env" doc:"Variables for the command, beside PATH, HOME, TMPDIR and LANG."`
	Sandbox   bool              `yaml:"sandbox" doc:"False runs agents' code with the sidecar's own rights, and limits only time and output."`
}

// DefaultSettings lack only a command.
func DefaultSettings() Settings {
	return Settings{
		File:      "solution.py",
		Protect:   []string{"test", "tests", "test_*", "*_test.*", "*.test.*", "conftest.py"},
		Timeout:   30 * time.Second,
		Memory:    512 << 20,
		Processes: 128,
		Output:    1 << 20,
		Sandbox:   true,
	}
}

func (s Settings) validate() error {
	switch {
	case len(s.Command) == 0 || s.Command[0] == "":
		return errors.New("command is missing: give one such as [python3, check.py]")
	case !isInside(s.File):
		return fmt.Errorf("file %q is not a relative path: use one such as solution.py", s.File)
	case s.JUnit != "" && !isInside(s.JUnit):
		return fmt.Errorf("junit %q is not a relative path: use one such as report.xml", s.JUnit)
	case s.Timeout <= 0:
		return errors.New("timeout must be positive, such as 30s")
	case s.Memory < 16<<20:
		return fmt.Errorf("memory of %s is too little: give at least 16MiB, with its unit", s.Memory)
	case s.Processes < 8:
		return errors.New("processes must be at least 8")
	case s.Output <= 0:
		return errors.New("output must be positive, such as 1MiB")
	}
	for _, pattern := range s.Protect {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("protect: %q: %w", pattern, err)
		}
	}
	for _, mount := range s.Mounts {
		if _, err := os.Stat(mount); err != nil || !filepath.IsAbs(mount) {
			return fmt.Errorf("mounts: %q is not an absolute path that exists", mount)
		}
	}
	if info, err := os.Stat(s.Fixture); s.Fixture != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("fixture %q is not a folder: a relative path starts where the sidecar runs", s.Fixture)
	}
	return nil
}

func isInside(name string) bool { return name != "." && fs.ValidPath(name) && filepath.IsLocal(name) }

// Bytes is a size, written as 512MiB or 1GB.
type Bytes int64

// UnmarshalText reads a number with its unit.
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size: use one such as 512MiB", text)
	}
	*b = Bytes(n)
	return nil
}

func (b Bytes) String() string { return humanize.IBytes(uint64(b)) }
