package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// TestMain lets the test binary be a NATS server or an echo, in a process that
// can be killed. Either ends with its standard input, and so with the test.
func TestMain(m *testing.M) {
	var err error
	if config := os.Getenv("BE_NATS_SERVER"); config != "" {
		err = beServer(config)
	} else if url := os.Getenv("BE_NATS_ECHO"); url != "" {
		err = beEcho(url)
	} else {
		os.Exit(m.Run())
	}
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func beServer(config string) error {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	srv, err := server.NewServer(options)
	if err == nil {
		srv.Start()
	}
	return err
}

func beEcho(url string) error {
	conn, err := nats.Connect(url, nats.RetryOnFailedConnect(true))
	if err == nil {
		_, err = conn.QueueSubscribe("echo", "echo", func(m *nats.Msg) { _ = m.Respond(m.Data) })
	}
	return err
}

func spawn(t testing.TB, role string) (pid int, kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), role), os.Stderr
	_, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(kill)
	return cmd.Process.Pid, kill
}

// node is a NATS server in a process of its own.
type node struct {
	address, config string
	pid             int
	kill            func()
}

func (n *node) start(t testing.TB) { n.pid, n.kill = spawn(t, "BE_NATS_SERVER="+n.config) }

// freeAddresses lie below the ports that the system hands out, so that no other
// test takes one while its node is down.
func freeAddresses(n int) (addresses []string) {
	for port := 10_000 + os.Getpid()%1000*20; len(addresses) < n; port++ {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			addresses = append(addresses, l.Addr().String())
			l.Close()
		}
	}
	return addresses
}

func startCluster(t testing.TB, size int) (nodes []*node, urls string) {
	addresses := freeAddresses(2 * size)
	for i := range size {
		config := fmt.Sprintf("server_name: n%d\nlisten: %q\njetstream {store_dir: %q}\n", i, addresses[i], t.TempDir())
		if size > 1 {
			config += fmt.Sprintf("cluster {name: c, no_advertise: true, listen: %q, routes: [\"nats://%s\"]}\n",
				addresses[size+i], strings.Join(addresses[size:], `", "nats://`))
		}
		nodes = append(nodes, &node{address: addresses[i], config: testkit.WriteFile(t, "nats.conf", config)})
		nodes[i].start(t)
	}
	return nodes, strings.Join(addresses[:size], ",")
}

func connect(t testing.TB, urls string) *nats.Conn {
	conn, err := nats.Connect(urls, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	must(t, err)
	t.Cleanup(conn.Close)
	testkit.Eventually(t, "NATS", conn.IsConnected)
	return conn
}

// proxy carries a sidecar's connections to the nodes. While it is cut, bytes go
// nowhere and nobody is told, and a connection that lost any is of no more use.
type proxy struct {
	urls string
	mu   sync.Mutex
	cut  bool
}

func (p *proxy) setCut(cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = cut
}

func (p *proxy) isCut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cut
}

func startProxy(t testing.TB, nodes []*node) *proxy {
	p := &proxy{}
	var urls []string
	for _, n := range nodes {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { l.Close() })
		urls = append(urls, l.Addr().String())
		go func() {
			for near, err := l.Accept(); err == nil; near, err = l.Accept() {
				if far, err := net.Dial("tcp", n.address); err == nil {
					go p.carry(near, far)
					go p.carry(far, near)
				} else {
					near.Close()
				}
			}
		}()
	}
	p.urls = strings.Join(urls, ",")
	return p
}

func (p *proxy) carry(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if p.isCut() {
			for p.isCut() {
				time.Sleep(10 * time.Millisecond)
			}
			return
		}
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

func serve(t testing.TB, urls, data string) *testkit.Sidecar {
	return testkit.Start(t, testkit.Serve{Data: data, Args: []string{"--nats", urls, "--fleet"}})
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// call posts a body or, without one, gets. It returns 0 if no whole answer came.
func call(ctx context.Context, url string, body, answer any) (status int) {
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		data, _ = json.Marshal(body)
	}
	request, _ := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(data))
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(response.Body); err != nil || answer != nil && json.Unmarshal(data, answer) != nil {
		return 0
	}
	return response.StatusCode
}

// caughtUp allows for outcomes that wait.
func caughtUp(t testing.TB, s *testkit.Sidecar) (h contract.Health, is bool) {
	call(t.Context(), s.URL+"/readyz", nil, &h)
	return h, h.Status == "ok" && h.Fleet.LagSeconds == 0 && h.Fleet.UnsentEvents == 0
}

func awaitFleet(t testing.TB, all ...*testkit.Sidecar) {
	for _, s := range all {
		testkit.Eventually(t, "the sidecar to join", func() bool { _, is := caughtUp(t, s); return is })
	}
}
