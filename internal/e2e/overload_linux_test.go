package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

const (
	loadFor = 10 * time.Second
	// maxCallers keeps the sender within its own limit of open files.
	maxCallers = 4000
)

// load sends one handoff again and again, and keeps the waits by status; 0 is no answer.
type load struct {
	client    http.Client
	url, body string
	mu        sync.Mutex
	waits     map[int][]time.Duration
}

// newLoad asks about many candidates, so that the sidecar is the bottleneck and
// not a sender on the same cores.
func newLoad(s *testkit.Sidecar) *load {
	h := contract.Handoff{Task: numbered("").Task}
	for n := range contract.MaxAgents {
		h.Candidates = append(h.Candidates, fmt.Sprint(n))
	}
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxCallers}, Timeout: time.Minute}
	return &load{client: client, url: s.URL + "/v1/handoffs", body: quoted(h), waits: map[int][]time.Duration{}}
}

func (l *load) send() {
	started, status := time.Now(), 0
	if response, err := l.client.Post(l.url, "application/json", strings.NewReader(l.body)); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		status = response.StatusCode
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waits[status] = append(l.waits[status], time.Since(started))
}

func (l *load) report(b *testing.B, status int, name string) {
	waits := l.waits[status]
	b.ReportMetric(float64(len(waits)), name)
	if slices.Sort(waits); len(waits) > 0 {
		b.ReportMetric(float64(waits[len(waits)/2].Milliseconds()), name+"-p50-ms")
	}
}

// watchMemory reports, when it is stopped, the most anonymous memory that the sidecar had.
func watchMemory(b *testing.B, s *testkit.Sidecar) (stop func()) {
	process, err := procfs.NewProc(s.PID())
	if err != nil {
		b.Fatal(err)
	}
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		var peak uint64
		for tick := time.Tick(50 * time.Millisecond); ; {
			status, _ := process.NewStatus()
			peak = max(peak, status.RssAnon)
			select {
			case <-tick:
			case <-done:
				b.ReportMetric(float64(peak>>20), "peak-MiB")
				return
			}
		}
	})
	return func() { close(done); watcher.Wait() }
}

func BenchmarkTenTimesTheSustainableLoad(b *testing.B) {
	s := testkit.Start(b, testkit.Serve{})
	defer watchMemory(b, s)()
	var callers sync.WaitGroup
	calm, end := newLoad(s), time.Now().Add(loadFor)
	for range 8 {
		callers.Go(func() {
			for time.Now().Before(end) {
				calm.send()
			}
		})
	}
	callers.Wait()
	sustainable := len(calm.waits[http.StatusOK])

	flood, started := newLoad(s), time.Now()
	inFlight, unsent := make(chan struct{}, maxCallers), 0
	for n := range 10 * sustainable {
		time.Sleep(time.Until(started.Add(loadFor * time.Duration(n) / time.Duration(10*sustainable))))
		select {
		case inFlight <- struct{}{}:
			callers.Go(func() { flood.send(); <-inFlight })
		default:
			unsent++
		}
	}
	b.ReportMetric(float64(unsent), "unsent")
	callers.Wait()
	b.ReportMetric(float64(sustainable)/loadFor.Seconds(), "sustainable/s")
	b.ReportMetric(time.Since(started).Seconds(), "flood-s")
	flood.report(b, http.StatusOK, "answered")
	flood.report(b, http.StatusServiceUnavailable, "refused")
	flood.report(b, 0, "cut-off")
}

// Each slow client sends a part of a 4 MiB body, and then nothing.
func BenchmarkSlowClients(b *testing.B) {
	s := testkit.Start(b, testkit.Serve{})
	defer watchMemory(b, s)()
	start := "POST /v1/handoffs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n" + strings.Repeat(" ", 64<<10)
	for range 6000 {
		slow, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			b.Fatal(err)
		}
		defer slow.Close()
		fmt.Fprint(slow, start)
	}
	beside := newLoad(s)
	for range 100 {
		beside.send()
	}
	beside.report(b, http.StatusOK, "answered")
}
