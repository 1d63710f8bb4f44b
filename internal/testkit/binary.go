package testkit

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// waitTimeout is long enough for a machine that is very busy.
const waitTimeout = 60 * time.Second

// build leaves the binary in the Go build cache, which all test packages share.
var build = sync.OnceValues(func() (string, error) {
	dependOnScripts()
	dependOnBinarySources()
	if built := os.Getenv("SIDECAR_BINARY"); built != "" {
		return built, nil
	}
	cmd := exec.Command("go", "tool", "-n", "sidecar")
	cmd.Dir, cmd.Stderr = Root(), os.Stderr
	path, err := cmd.Output()
	return strings.TrimSpace(string(path)), err
})

// Binary returns the path of the built sidecar.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("build the sidecar: %v", err)
	}
	return path
}

// Command returns a sidecar command that sees none of the user's own settings
// and does not outlive the test.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 30*waitTimeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, Binary(t), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "CADMAS_") || strings.HasPrefix(pair, "OTEL_")
	})
	return cmd
}

// Run runs a sidecar command to its end and returns what it printed to both streams.
func Run(t testing.TB, args ...string) (string, error) {
	t.Helper()
	output, err := Command(t, args...).CombinedOutput()
	return string(output), err
}

// Serve says how to start a sidecar. Every field is optional.
type Serve struct {
	// Data is the data folder; by default a new one.
	Data string
	// Config is the text of the YAML file.
	Config string
	Args   []string
	Env    []string
}

// Sidecar is a running `sidecar serve`.
type Sidecar struct {
	URL, Data string
	cmd       *exec.Cmd
	log       *transcript
	exited    chan struct{}
	err       error
}

// Start runs the built binary on a free loopback port until the test ends.
func Start(t testing.TB, s Serve) *Sidecar {
	t.Helper()
	if s.Data == "" {
		s.Data = t.TempDir()
	}
	args := []string{"serve", "--listen", "127.0.0.1:0", "--data", s.Data}
	if s.Config != "" {
		args = append(args, "--config", WriteFile(t, "cadmas.yaml", s.Config))
	}
	cmd := Command(t, append(args, s.Args...)...)
	cmd.Env = append(cmd.Env, s.Env...)
	sidecar := Watch(t, cmd)
	sidecar.Data = s.Data
	return sidecar
}

var servingAt = regexp.MustCompile(`(?:url=|"url":"| at )(https?://[\d.]+:\d+)[\s"/]`)

// Watch starts a command that serves, and waits until it prints its URL.
func Watch(t testing.TB, cmd *exec.Cmd) *Sidecar {
	t.Helper()
	s := &Sidecar{cmd: cmd, log: &transcript{}, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = s.log, s.log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		s.err = cmd.Wait()
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Logf("the sidecar printed:\n%s", s.Log())
		}
	})
	Eventually(t, "the sidecar to serve", func() bool {
		if found := servingAt.FindStringSubmatch(s.Log()); found != nil {
			s.URL = found[1]
			return true
		}
		select {
		case <-s.exited:
			t.Fatalf("the sidecar ended: %v", s.err)
		default:
		}
		return false
	})
	return s
}

// Log returns what the sidecar has printed so far.
func (s *Sidecar) Log() string { return s.log.String() }

var embeddedAt = regexp.MustCompile(`embedded NATS server" address=(\S+)`)

// EmbeddedNATS returns the URL of the NATS server in the sidecar.
func (s *Sidecar) EmbeddedNATS() string { return "nats://" + embeddedAt.FindStringSubmatch(s.Log())[1] }

// PID returns the id of the process.
func (s *Sidecar) PID() int { return s.cmd.Process.Pid }

// Stop interrupts the sidecar and returns how it ended.
func (s *Sidecar) Stop() error {
	_ = s.cmd.Process.Signal(os.Interrupt) // fails only if it has ended
	<-s.exited
	return s.err
}

// Kill is kill -9.
func (s *Sidecar) Kill() {
	_ = s.cmd.Process.Kill() // fails only if it has ended
	<-s.exited
}

// WriteFile writes a file into a new temporary folder and returns its path.
func WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Eventually waits until a condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
