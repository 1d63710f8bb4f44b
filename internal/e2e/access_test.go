package e2e

import (
	"strings"
	"testing"

	"cadmas/internal/testkit"
)

func TestWhoMayCall(t *testing.T) {
	t.Parallel()
	local, guarded := start(t), testkit.Start(t, testkit.Serve{Env: []string{"CADMAS_TOKEN=s3cret"}})
	waived := testkit.Start(t, testkit.Serve{Args: []string{"--allow-unauthenticated"}})
	const write = "PUT /v1/agents/a"
	for _, c := range []struct {
		name    string
		sidecar *testkit.Sidecar
		route   string
		headers []string
		status  int
	}{
		{"a local program", local, write, nil, 200},
		{"the sidecar's own page", local, write, []string{"Origin: " + local.URL, "Sec-Fetch-Site: same-origin"}, 200},
		{"a page on another site", local, write, []string{"Origin: https://evil.example", "Sec-Fetch-Site: cross-site"}, 403},
		{"a page on another local port, in an old browser", local, write, []string{"Origin: http://127.0.0.1:1"}, 403},
		{"a sandboxed page", local, write, []string{"Origin: null"}, 403},
		{"a page that points its own name here", local, "GET /v1/beliefs", []string{"Host: evil.example", "Sec-Fetch-Site: same-origin"}, 403},
		{"another host name, when that is waived", waived, write, []string{"Host: cadmas.internal"}, 200},
		{"no token", guarded, "GET /v1/beliefs", nil, 401},
		{"a wrong token", guarded, write, []string{"Authorization: Bearer s3cre"}, 401},
		{"the token", guarded, write, []string{"Authorization: bearer s3cret", "Host: cadmas.internal"}, 200},
		{"a probe without the token", guarded, "GET /readyz", nil, 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			body := ""
			if c.route == write {
				body = "{}"
			}
			if got := c.sidecar.Call(t, c.route, body, c.headers...); got.Status != c.status {
				t.Errorf("got %d %s", got.Status, got.Body)
			}
		})
	}
	if strings.Contains(guarded.Log(), "s3cret") {
		t.Error("the token is in the log")
	}
}
