package fleet

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"
	"github.com/prometheus/procfs"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// Each of these runs for a fixed time, against processes of their own:
//
//	go test ./internal/fleet -run '^$' -bench NATS -benchtime 1x

var (
	candidates = []string{"fast-editor", "deep-reasoner", "generalist"}
	tagged     = contract.Handoff{
		Task:       &contract.Task{Text: "Fix the flaky retry test", Skill: "code", Context: contract.Labels{"difficulty": "hard"}},
		Candidates: candidates,
	}
	untagged = contract.Handoff{Task: &contract.Task{Text: tagged.Task.Text}, Candidates: candidates}
)

// requests returns how many are answered in a quarter of a second.
func requests(b *testing.B, conn *nats.Conn, subject string, body []byte, callers int) float64 {
	var answered atomic.Int64
	var running sync.WaitGroup
	started := time.Now()
	for range callers {
		running.Go(func() {
			for time.Since(started) < time.Second/4 {
				if reply, err := conn.Request(subject, body, 10*time.Second); err != nil || reply.Header.Get(micro.ErrorHeader) != "" {
					b.Errorf("%s answered %+v, %v", subject, reply, err)
					return
				}
				answered.Add(1)
			}
		})
	}
	running.Wait()
	return float64(answered.Load()) / time.Since(started).Seconds() / 4
}

// BenchmarkNATSHandoffs takes turns between the sidecar and an echo of the same body.
func BenchmarkNATSHandoffs(b *testing.B) {
	for _, c := range []struct {
		name    string
		handoff contract.Handoff
		args    []string
	}{{"tagged", tagged, nil}, {"untagged", untagged, nil}, {"tagged-in-a-fleet", tagged, []string{"--fleet"}}} {
		for _, callers := range []int{1, 32} {
			b.Run(fmt.Sprint(c.name, "/callers=", callers), func(b *testing.B) {
				_, url := startCluster(b, 1)
				conn := connect(b, url)
				spawn(b, "BE_NATS_ECHO="+url)
				testkit.Start(b, testkit.Serve{Args: append(c.args, "--nats", url)})
				body, _ := json.Marshal(c.handoff)
				for _, subject := range []string{"echo", "cadmas.v1.handoffs"} {
					testkit.Eventually(b, subject, func() bool { _, err := conn.Request(subject, body, time.Second); return err == nil })
				}
				const turns = 12
				var echoes, handoffs float64
				for range turns {
					echoes += requests(b, conn, "echo", body, callers)
					handoffs += requests(b, conn, "cadmas.v1.handoffs", body, callers)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(4*echoes/turns, "echoes/s")
				b.ReportMetric(4*handoffs/turns, "handoffs/s")
				b.ReportMetric(handoffs/echoes, "handoffs/echo")
			})
		}
	}
}

func startFleet(b *testing.B) (nodes []*node, urls string, all []*testkit.Sidecar) {
	nodes, urls = startCluster(b, 3)
	for _, n := range nodes {
		all = append(all, serve(b, n.address, ""))
	}
	awaitFleet(b, all...)
	return nodes, urls, all
}

func observations(b *testing.B, s *testkit.Sidecar) (n int) {
	var page contract.BeliefPage
	call(b.Context(), s.URL+"/v1/beliefs", nil, &page)
	for _, belief := range page.Beliefs {
		n += belief.Observations
	}
	return n
}

// BenchmarkNATSSpread times an outcome from before it is sent until both other
// sidecars show it in their beliefs.
func BenchmarkNATSSpread(b *testing.B) {
	_, _, all := startFleet(b)
	var acknowledged, spread []float64
	for n := range 500 {
		started := time.Now()
		call(b.Context(), all[n%3].URL+"/v1/outcomes", contract.Outcome{Task: tagged.Task, Agent: "a", Success: new(true)}, nil)
		acknowledged = append(acknowledged, time.Since(started).Seconds()*1000)
		for _, other := range []int{n + 1, n + 2} {
			for observations(b, all[other%3]) <= n {
				if time.Sleep(200 * time.Microsecond); time.Since(started) > time.Minute {
					b.Fatal("an outcome did not spread")
				}
			}
		}
		spread = append(spread, time.Since(started).Seconds()*1000)
		time.Sleep(5 * time.Millisecond)
	}
	slices.Sort(acknowledged)
	slices.Sort(spread)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(acknowledged[250], "ms-to-ack-p50")
	b.ReportMetric(spread[250], "ms-to-all-p50")
	b.ReportMetric(spread[495], "ms-to-all-p99")
}

func cpuSeconds(b *testing.B, pids ...int) (sum float64) {
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			b.Skipf("needs Linux: %v", err)
		}
		stat, err := process.Stat()
		must(b, err)
		sum += stat.CPUTime()
	}
	return sum
}

// BenchmarkNATSCosts measures what a task, that is a decision and its outcome,
// costs those who only read of it. Tasks come one at a time, so each takes two
// messages, as in a large fleet.
func BenchmarkNATSCosts(b *testing.B) {
	const tasks, readers = 2000, 50
	nodes, urls, all := startFleet(b)
	play := func(n int) (follower, servers float64) {
		read := func() (float64, float64) {
			return cpuSeconds(b, all[1].PID()), cpuSeconds(b, nodes[0].pid, nodes[1].pid, nodes[2].pid)
		}
		followerBefore, serversBefore := read()
		for i, tick := 0, time.Tick(10*time.Millisecond); i < n; i++ {
			<-tick
			var d contract.Decision
			call(b.Context(), all[0].URL+"/v1/handoffs", tagged, &d)
			call(b.Context(), all[0].URL+"/v1/outcomes", contract.Outcome{DecisionID: d.ID, Success: new(i%4 > 0), Cost: new(0.012)}, nil)
		}
		awaitFleet(b, all...)
		follower, servers = read()
		return (follower - followerBefore) / float64(n) * 1e6, (servers - serversBefore) / float64(n) * 1e6
	}
	follower, few := play(tasks)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(follower, "sidecar-µs/task")
	b.ReportMetric(few, "servers-µs/task")

	streams := []string{"log", "decisions"}
	js, _ := jetstream.New(connect(b, urls))
	for _, name := range streams {
		stream, err := js.Stream(b.Context(), "cadmas_"+name)
		must(b, err)
		b.ReportMetric(float64(stream.CachedInfo().State.Bytes)/tasks, name+"-B/task")
	}

	started := time.Now()
	late := serve(b, urls, "")
	testkit.Eventually(b, "a new sidecar to catch up", func() bool { return observations(b, late) == tasks })
	b.ReportMetric(tasks/time.Since(started).Seconds(), "tasks/s-catching-up")
	late.Kill()

	// Further readers cost the servers what sidecars would, and this machine far less.
	for range readers {
		js, _ := jetstream.New(connect(b, urls))
		for _, name := range streams {
			stream, err := js.Stream(b.Context(), "cadmas_"+name)
			must(b, err)
			deliveries, err := (&session{ctx: b.Context(), fail: func(error) {}}).follow(stream, stream.CachedInfo().State.LastSeq)
			must(b, err)
			go func() {
				for b.Context().Err() == nil {
					select {
					case <-deliveries:
					case <-b.Context().Done():
					}
				}
			}()
		}
	}
	_, many := play(tasks / 2)
	b.ReportMetric((many-few)/readers, "servers-µs/task/reader")
}
