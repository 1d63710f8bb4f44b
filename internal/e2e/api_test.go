package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func start(t *testing.T) *testkit.Sidecar {
	t.Helper()
	return testkit.Start(t, testkit.Serve{Args: []string{"--policy", "cadmas"}})
}

func handoff(t *testing.T, s *testkit.Sidecar, body string, headers ...string) contract.Decision {
	t.Helper()
	return testkit.As[contract.Decision](t, 200, s.Call(t, "POST /v1/handoffs", body, headers...))
}

func outcome(t *testing.T, s *testkit.Sidecar, format string, args ...any) contract.Receipt {
	t.Helper()
	return testkit.As[contract.Receipt](t, 200, s.Call(t, "POST /v1/outcomes", fmt.Sprintf(format, args...)))
}

// teach reports outcomes for the skill code, in the context with no labels.
func teach(t *testing.T, s *testkit.Sidecar, agent string, successes, failures int) {
	t.Helper()
	for i := range successes + failures {
		outcome(t, s, `{"agent": %s, "task": {"skill": "code", "context": {}}, "success": %v}`, quoted(agent), i >= failures)
	}
}

func beliefs(t *testing.T, s *testkit.Sidecar, query string) []contract.Belief {
	t.Helper()
	return testkit.As[contract.BeliefPage](t, 200, s.Call(t, "GET /v1/beliefs"+query, "")).Beliefs
}

func quoted(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

const codeTask = `"task": {"skill": "code", "context": {}}`
