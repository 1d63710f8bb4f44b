package dashboard_test

import (
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestAStoppedSidecarIsReportedWhileThePointerHoldsAList(t *testing.T) {
	r := newRig(t)
	r.give("coder", "The first task")
	p := open(t, r.URL+"/#/decisions")
	p.click("#decisions th")
	p.see(".pulse", "Paused") // so no refresh from before the click is under way
	r.give("coder", "The second task")
	evaluate[bool](p, `() => (performance.clearResourceTimings(), true)`)
	p.until(`performance.getEntriesByName(origin + "/readyz").length > 0`)
	p.lacks("#decisions", "The second task")
	r.Close()
	p.see("#alerts", "does not answer")
	p.see(".pulse", "Offline")
}

func TestAStalledSidecarShowsNoRowsOfAnotherNamespace(t *testing.T) {
	r := newRig(t)
	r.give("coder", "A task of default")
	do(r, r.PlanTeam, contract.TeamRequest{Namespace: "only-teams", Task: hardCode(), Backbone: "m"})
	p := open(t, r.URL+"/#/decisions")
	p.see("#decisions", "A task of default")
	p.see("#namespace", "only-teams")

	r.stall.Lock()
	defer r.stall.Unlock()
	p.set("#namespace", "only-teams")
	p.see("#alerts", "slow to answer")
	p.lacks("main", "A task of default")
	p.lacks(".pulse", "Updating")
}

func TestTheWelcomePagesCommandsWorkInShadowMode(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	send[contract.Namespace](t, s, "PUT /v1/namespaces/default", contract.Namespace{Mode: contract.Shadow})
	send[contract.Decision](t, s, "POST /v1/handoffs", contract.Handoff{Task: hardCode(), Candidates: []string{"a", "b"}})
	p := open(t, s.URL)
	p.see("main", "no outcomes yet")
	_, body, _ := strings.Cut(evaluate[string](p, `() => document.querySelector("pre").textContent`), "-d ")
	if answer := s.Call(t, "POST /v1/outcomes", strings.Trim(body, "'")); answer.Status != 200 {
		t.Errorf("%s is answered with %s", body, answer.Body)
	}
}

func TestTheHeaderShowsHowFarASidecarIsBehindItsFleet(t *testing.T) {
	fleet := func(nats string) *testkit.Sidecar {
		return testkit.Start(t, testkit.Serve{Args: []string{"--fleet", "--nats", nats}, Env: []string{"CADMAS_NATS_LISTEN=127.0.0.1:0"}})
	}
	host := fleet("embedded")
	guest := fleet(host.EmbeddedNATS())
	p := open(t, guest.URL)
	p.see("header", "Fleet: in step")
	host.Kill()
	send[contract.Receipt](t, guest, "POST /v1/outcomes", contract.Outcome{Agent: "a", Task: hardCode(), Success: new(true)})
	p.see("header", "behind, 1 event unsent")
}
