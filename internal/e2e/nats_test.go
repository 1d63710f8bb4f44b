package e2e

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func problems(t *testing.T, s *testkit.Sidecar) map[string]string {
	t.Helper()
	return testkit.As[contract.Health](t, 200, s.Call(t, "GET /readyz", "")).Problems
}

func TestAPrefixKeepsADeploymentApartAndEventsArePublished(t *testing.T) {
	t.Parallel()
	_, url := startEmbedded(t, "CADMAS_NATS_PREFIX=staging", "CADMAS_NATS_EVENTS=true", "CADMAS_TOKEN=secret")
	if _, err := nats.Connect(url, nats.Timeout(time.Minute)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without the token got %v", err)
	}
	conn := connect(t, url, nats.Token("secret"))
	events, err := conn.SubscribeSync("staging.v1.events.>")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Request("cadmas.v1.handoffs", []byte(`{"task": {}}`), time.Minute); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("the default prefix got %v", err)
	}
	var info micro.Info
	if reply, err := conn.Request("$SRV.INFO", nil, time.Minute); err != nil || json.Unmarshal(reply.Data, &info) != nil || len(info.Endpoints) != 7 {
		t.Errorf("the service is listed as %+v, %v", info, err)
	}
	for _, step := range []struct{ subject, body, event string }{
		{"handoffs", `{"task": {}, "candidates": ["a"]}`, "decisions"},
		{"outcomes", `{"task": {}, "agent": "a", "score": 1}`, "outcomes"},
	} {
		if err := conn.Publish("staging.v1."+step.subject, []byte(step.body)); err != nil {
			t.Fatal(err)
		}
		event, err := events.NextMsg(time.Minute)
		if err != nil || event.Subject != "staging.v1.events."+step.event || !strings.Contains(string(event.Data), `"agent":"a"`) {
			t.Fatalf("after %s got %+v, %v", step.subject, event, err)
		}
	}
}

func TestASharedQueueGroupIsWarnedOfAndHTTPOutlivesNATS(t *testing.T) {
	t.Parallel()
	host, url := startEmbedded(t)
	guest := testkit.Start(t, testkit.Serve{Args: []string{"--nats", url}})
	for _, s := range []*testkit.Sidecar{host, guest} {
		testkit.Eventually(t, "the warning", func() bool { return strings.Contains(problems(t, s)["queue_group"], "--fleet") })
	}
	host.Kill()
	testkit.Eventually(t, "the loss to show", func() bool { return problems(t, guest)["nats"] != "" })
	late := testkit.Start(t, testkit.Serve{Args: []string{"--nats", url}})
	for _, s := range []*testkit.Sidecar{guest, late} {
		if d := handoff(t, s, `{"task": {}, "candidates": ["a"]}`); d.Chosen() != "a" {
			t.Errorf("without NATS got %+v", d)
		}
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	}
}
