package fleet

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// registerLarge registers agents of about 360 KB each, as JSON.
func (s *sidecar) registerLarge(agents int) {
	for n := range agents {
		var agent contract.Agent
		for range contract.MaxSkills {
			skill := rand.Text() + strings.Repeat("<", 230) // each takes six bytes
			agent.Skills = append(agent.Skills, skill)
		}
		_, err := s.PutAgent(s.t.Context(), "", fmt.Sprint("large", n), agent)
		must(s.t, err)
	}
}

// documentedPermissions returns a server's configuration that allows just what the guide lists.
func documentedPermissions(t *testing.T) string {
	guide, err := os.ReadFile("../../docs/guides/fleet.md")
	must(t, err)
	block := regexp.MustCompile(`(?s)authorization \{.*?\n\}`).Find(guide)
	if block == nil {
		t.Fatal("the guide has no authorization block")
	}
	return regexp.MustCompile(`\$[A-Z]+_PASSWORD`).ReplaceAllString(string(block), "secret")
}

func TestLargeEventsAndCheckpointsSpreadWithTheDocumentedPermissions(t *testing.T) {
	t.Parallel()
	url, _ := startServerWith(t, "max_payload: 256KB\n"+documentedPermissions(t))
	url = strings.Replace(url, "//", "//sidecar:secret@", 1)
	a, b := newSidecar(t, url, 1), newSidecar(t, url, 2)
	a.wipe().registerLarge(20)
	export := a.export()
	a.wipe().take(export).rejoin().registerLarge(1)
	a.teach(0, 1)
	agree(t, "x", tally{1, 1}, a, b.join())
	here, _ := a.Agents(t.Context(), "")
	await(t, "the agents", func() error {
		if there, _ := b.Agents(t.Context(), ""); len(there.Agents) != 20 || there.Agents[0].Skills[0] != here.Agents[0].Skills[0] {
			return fmt.Errorf("%d have arrived, or one's change has not", len(there.Agents))
		}
		return nil
	})
	if len(export) < 7e6 {
		t.Errorf("the checkpoint has only about %d bytes", len(export))
	}
}

// stallingProxy passes on the first bytes from a server, and then no more.
func stallingProxy(t *testing.T, url string, bytes int64) (address string, stalled <-chan struct{}) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	done := make(chan struct{})
	go func() {
		near, err := l.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		far, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
		if err != nil {
			return
		}
		defer far.Close()
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.CopyN(near, far, bytes)
		close(done)
		<-t.Context().Done()
	}()
	return l.Addr().String(), done
}

func TestADownloadThatIsCutOffDoesNotHoldUpAStop(t *testing.T) {
	a, b := pair(t)
	a.wipe().registerLarge(3)
	a.teach(0, 1)
	export := a.export()
	agree(t, "x", tally{1, 1}, a.wipe().take(export).rejoin())

	var stalled <-chan struct{}
	b.url, stalled = stallingProxy(t, a.url, 500<<10)
	b.rejoin()
	<-stalled
	if b.fleet.Err() == nil {
		t.Error("the sidecar reports no problem")
	}
	left := make(chan struct{})
	go func() { b.leave(); close(left) }()
	select {
	case <-left:
	case <-time.After(time.Minute):
		t.Fatal("the sidecar does not stop")
	}
	b.url = a.url
	agree(t, "x", tally{1, 1}, b.rejoin())
}

func TestServersThatRefuseTheStreamsGetAHint(t *testing.T) {
	for hint, start := range map[string]func(*testing.T) string{
		"only you can choose that limit": func(t *testing.T) string {
			url, _ := startServerWith(t, "accounts {A {jetstream {max_bytes_required: true}, users: [{user: a, password: a}]}}\nno_auth_user: a")
			return url
		},
		"the streams need 3 JetStream servers": func(t *testing.T) string {
			_, urls := startCluster(t, 2)
			return urls
		},
	} {
		t.Run(hint, func(t *testing.T) {
			newSidecar(t, start(t), 1).join().awaitProblem(hint)
		})
	}
}

func TestTheDocumentedUsersSufficeAndATokenLeavesTheirCredentialsAlone(t *testing.T) {
	t.Parallel()
	url, _ := startServerWith(t, documentedPermissions(t))
	var all []*testkit.Sidecar
	for range 2 {
		args := []string{"--fleet", "--nats", strings.Replace(url, "//", "//sidecar:secret@", 1)}
		all = append(all, testkit.Start(t, testkit.Serve{Args: args, Env: []string{"CADMAS_TOKEN=for-http", "CADMAS_NATS_EVENTS=true"}}))
	}
	awaitFleet(t, all...)
	agent, err := nats.Connect(url, nats.UserInfo("agent", "secret"), nats.Timeout(time.Minute))
	must(t, err)
	defer agent.Close()
	await(t, "an answer", func() error {
		_, err := agent.Request("cadmas.v1.outcomes", []byte(`{"id": "1", "agent": "x", "task": {"skill": "code"}, "score": 1}`), time.Minute)
		return err
	})
	for _, s := range all {
		testkit.Eventually(t, "the outcome", func() bool {
			return testkit.As[contract.Activity](t, 200, s.Call(t, "GET /v1/activity", "", "Authorization: Bearer for-http")).Outcomes == 1
		})
		if log := s.Log(); strings.Contains(log, "Violation") || strings.Contains(log, "secret") {
			t.Error("the log shows a missing permission or the password")
		}
	}
}
