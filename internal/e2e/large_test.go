package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

func TestAPageOfLargeDecisionsEndsEarlyAndSkipsNone(t *testing.T) {
	t.Parallel()
	const decisions = 24
	s := start(t)
	candidates := make([]string, contract.MaxAgents)
	for i := range candidates {
		candidates[i] = fmt.Sprint("agent-", i)
	}
	// Checking answers this large against the OpenAPI file would take most of the time.
	api := client.New(s.URL, "")
	defer api.Close()
	for range decisions {
		_, err := api.Handoff(t.Context(), contract.Handoff{Task: &contract.Task{Skill: "code"}, Candidates: candidates})
		must(t, err)
	}
	seen, pages := map[string]bool{}, 0
	for page := (contract.DecisionPage{}); pages == 0 || page.Next != ""; pages++ {
		response, err := http.Get(s.URL + "/v1/decisions?limit=1000&cursor=" + page.Next)
		must(t, err)
		page = contract.DecisionPage{}
		must(t, errors.Join(json.NewDecoder(response.Body).Decode(&page), response.Body.Close()))
		for _, d := range page.Decisions {
			seen[d.ID] = true
		}
	}
	if len(seen) != decisions || pages < 2 {
		t.Errorf("%d of %d decisions came, in %d pages", len(seen), decisions, pages)
	}
}

func TestLargeMetadataCostsNoHandoffItsTag(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, testkit.Serve{Config: "tagger: {timeout: 1m}\n"})
	// As a message to a plugin, each of these numbers would take over five times its two bytes.
	for _, metadata := range []string{`{"dump": [` + strings.Repeat("1,", 1_800_000) + `1]}`, `{}`} {
		var d contract.Decision
		response, err := http.Post(s.URL+"/v1/handoffs", "application/json",
			strings.NewReader(`{"task": {"text": "Fix this Python bug", "metadata": `+metadata+`}, "candidates": ["a"]}`))
		must(t, err)
		must(t, errors.Join(json.NewDecoder(response.Body).Decode(&d), response.Body.Close()))
		if d.Tag.Source != contract.TagTagger {
			t.Errorf("with %d bytes of metadata got %d %+v", len(metadata), response.StatusCode, d)
		}
	}
}
