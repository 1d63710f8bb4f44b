package e2e

import (
	"net/http"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestADeletedNamespaceIsGoneAndItsNeighbourStays(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, name := range []string{"old", "older"} {
		d := handoff(t, s, `{"namespace": "`+name+`", `+codeTask+`, "candidates": ["a"], "session": "s"}`)
		outcome(t, s, `{"namespace": %q, "decision_id": %q, "success": true}`, name, d.ID)
	}
	if output, err := testkit.Run(t, "delete", "--url", s.URL); err == nil || !strings.Contains(output, "--namespace") {
		t.Errorf("with no namespace it gave %q, %v", output, err)
	}
	if output, err := testkit.Run(t, "delete", "--url", s.URL, "--namespace", "old"); err != nil {
		t.Fatal(output, err)
	}
	stop(t, s)
	s = testkit.Start(t, testkit.Serve{Data: s.Data})
	left := testkit.As[contract.NamespaceList](t, http.StatusOK, s.Call(t, "GET /v1/namespaces", "")).Namespaces
	if again := s.Call(t, "DELETE /v1/namespaces/old", ""); len(left) != 1 || left[0].Name != "older" || again.Status != http.StatusNotFound {
		t.Errorf("got %+v, and then %s", left, again.Body)
	}
}
