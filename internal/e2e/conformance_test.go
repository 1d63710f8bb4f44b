package e2e

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// transport sends a request, as Sidecar.Call does.
type transport func(t testing.TB, route, body string, headers ...string) testkit.Answer

// startEmbedded returns a sidecar and the URL of the NATS server in it.
func startEmbedded(t testing.TB, env ...string) (*testkit.Sidecar, string) {
	t.Helper()
	s := testkit.Start(t, testkit.Serve{Args: []string{"--nats", "embedded"}, Env: append(env, "CADMAS_NATS_LISTEN=127.0.0.1:0")})
	return s, s.EmbeddedNATS()
}

func connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, append(options, nats.Timeout(time.Minute))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// overNATS uses HTTP only for the routes that have no subject.
func overNATS(s *testkit.Sidecar, conn *nats.Conn) transport {
	return func(t testing.TB, route, body string, headers ...string) testkit.Answer {
		t.Helper()
		name := strings.TrimPrefix(route, "POST /v1/")
		if !slices.Contains([]string{"handoffs", "outcomes", "steps", "reviews", "tasks", "teams"}, name) {
			return s.Call(t, route, body, headers...)
		}
		request := nats.NewMsg("cadmas.v1." + name)
		request.Data = []byte(body)
		for _, header := range headers {
			key, value, _ := strings.Cut(header, ": ")
			request.Header.Set(key, value)
		}
		reply, err := conn.RequestMsg(request, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		status, _ := strconv.Atoi(reply.Header.Get(micro.ErrorCodeHeader))
		return testkit.Answer{Status: cmp.Or(status, http.StatusOK), Header: http.Header(reply.Header), Body: reply.Data}
	}
}

// overBothTransports runs a part of the conformance suite.
func overBothTransports(t *testing.T, suite func(*testing.T, *testkit.Sidecar, transport)) {
	t.Parallel()
	t.Run("HTTP", func(t *testing.T) {
		s := start(t)
		suite(t, s, s.Call)
	})
	t.Run("NATS", func(t *testing.T) {
		s, url := startEmbedded(t)
		suite(t, s, overNATS(s, connect(t, url)))
	})
}

func TestEveryOperationAnswersAlikeOverBothTransports(t *testing.T) {
	overBothTransports(t, func(t *testing.T, s *testkit.Sidecar, call transport) {
		const trace = "0af7651916cd43dd8448eb211c80319c"
		s.Call(t, "PUT /v1/agents/客服", `{"skills": ["*"]}`)
		for _, header := range []string{"traceparent", "Traceparent"} {
			d := testkit.As[contract.Decision](t, 200, call(t, "POST /v1/handoffs", `{`+codeTask+`}`, header+": 00-"+trace+"-b7ad6b7169203331-01"))
			if d.Chosen() != "客服" || d.TraceID != trace {
				t.Errorf("with %s got %+v", header, d)
			}
			for _, repeat := range []bool{false, true} {
				r := testkit.As[contract.Receipt](t, 200, call(t, "POST /v1/outcomes", `{"decision_id": "`+d.ID+`", "success": true}`))
				if r.Duplicate != repeat {
					t.Errorf("repeat is %v, and got %+v", repeat, r)
				}
			}
		}
		if got := beliefs(t, s, ""); len(got) != 1 || got[0].Observations != 2 {
			t.Errorf("learned %+v", got)
		}
		long := `{"task": {"text": "` + strings.Repeat("words ", 500_000) + `"}}`
		if d := testkit.As[contract.Decision](t, 200, call(t, "POST /v1/handoffs", long)); d.Chosen() != "客服" {
			t.Errorf("3 MB of text got %+v", d)
		}
		if d := testkit.As[contract.Delegation](t, 200, call(t, "POST /v1/tasks", `{"task": {"text": "Fix the bug"}}`)); d.Entry.Chosen() != "客服" {
			t.Errorf("a task got %+v", d)
		}
		if team := testkit.As[contract.Team](t, 200, call(t, "POST /v1/teams", `{"task": {"text": "Fix the bug"}, "backbone": "m"}`)); team.ID == "" {
			t.Errorf("a team got %+v", team)
		}
	})
}
