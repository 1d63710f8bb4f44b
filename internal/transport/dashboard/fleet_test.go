package dashboard_test

import (
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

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
