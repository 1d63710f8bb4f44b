package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// server is a running sidecar or peer.
type server struct {
	address string
	cmd     *exec.Cmd
}

// startSidecar serves from a data folder of this name, with default settings
// but for env.
func (b *bench) startSidecar(data string, env ...string) (*server, error) {
	cmd := exec.CommandContext(b.ctx, b.sidecar, "serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(b.dir, data))
	cmd.Env = env
	return start(cmd)
}

func (b *bench) startPeer() (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return start(exec.CommandContext(b.ctx, self, peerCommand, b.dir))
}

var servingAt = regexp.MustCompile(`url=http://(\S+)`)

func start(cmd *exec.Cmd) (*server, error) {
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if found := servingAt.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(os.Stderr, log) }()
			return &server{found[1], cmd}, nil
		}
	}
	return nil, fmt.Errorf("%s did not start: %w\n%s", cmd.Path, cmd.Wait(), &said)
}

func (s *server) stop() {
	_ = s.cmd.Process.Signal(os.Interrupt) // fails only if it has ended
	_ = s.cmd.Wait()
}

// family returns the server's process and its plugins.
func (s *server) family() []*process.Process {
	parent := &process.Process{Pid: int32(s.cmd.Process.Pid)}
	children, _ := parent.Children() // having none is an error
	return append(children, parent)
}

// cpuSeconds is the processor time that the server and its plugins have used.
func (s *server) cpuSeconds() (total float64) {
	for _, p := range s.family() {
		if used, err := p.Times(); err == nil {
			total += used.User + used.System
		}
	}
	return total
}

// megabytes sums a field of Linux's smaps_rollup over the server and its plugins.
func (s *server) megabytes(field string) (total float64, err error) {
	for _, p := range s.family() {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.Pid))
		if err != nil {
			return 0, fmt.Errorf("memory is measured on Linux only: %w", err)
		}
		var kib float64
		_, rest, _ := strings.Cut(string(text), "\n"+field+":")
		if _, err := fmt.Sscan(rest, &kib); err != nil {
			return 0, fmt.Errorf("read %s: %w", field, err)
		}
		total += kib * 1024 / 1e6
	}
	return total, nil
}

// metric sums a metric over its labels.
func (s *server) metric(name string) (sum float64, err error) {
	page, err := s.get("/metrics")
	if err != nil {
		return 0, err
	}
	series := regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(page, -1)
	if series == nil {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	for _, found := range series {
		value, _ := strconv.ParseFloat(found[1], 64) // Prometheus wrote it
		sum += value
	}
	return sum, nil
}

func (s *server) get(path string) (string, error) {
	response, err := http.Get("http://" + s.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
