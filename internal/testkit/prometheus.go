package testkit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
)

// Prometheus is a real Prometheus that scrapes one sidecar several times a second.
type Prometheus struct{ url string }

const prometheusConfig = `
global: {scrape_interval: 250ms, evaluation_interval: 250ms}
rule_files: [%q]
scrape_configs: [{job_name: cadmas, static_configs: [{targets: [%q]}]}]
`

// StartPrometheus runs the prometheus on PATH, with a file of rules, until the test ends.
func StartPrometheus(t testing.TB, target *Sidecar, rules string) *Prometheus {
	t.Helper()
	program, address := Program(t, "prometheus"), UnusedAddress(t)
	config := WriteFile(t, "prometheus.yaml", fmt.Sprintf(prometheusConfig, rules, strings.TrimPrefix(target.URL, "http://")))
	cmd := exec.CommandContext(t.Context(), program, "--config.file", config, "--web.listen-address", address, "--storage.tsdb.path", t.TempDir())
	log := &transcript{}
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("prometheus printed:\n%s", log)
		}
	})
	Eventually(t, "Prometheus to be ready", func() bool { return strings.Contains(log.String(), "Server is ready") })
	return &Prometheus{"http://" + address}
}

// Finds reports whether a query gives any series whose value is a number. It
// fails the test if Prometheus refuses the query.
func (p *Prometheus) Finds(t testing.TB, query string) bool {
	t.Helper()
	response, err := http.PostForm(p.url+"/api/v1/query", url.Values{"query": {"(" + query + ") < Inf"}})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []any }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s, %v", query, response.Status, answer.Error, err)
	}
	return len(answer.Data.Result) > 0
}
