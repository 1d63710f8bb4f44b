package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
)

const (
	agents    = 10
	textBytes = 1 << 10

	handoffs = "/v1/handoffs"
	outcomes = "/v1/outcomes"
)

// contexts are ten of the paper's twelve, so that cells come in round numbers.
var contexts = func() (all []contract.Labels) {
	for i := range 10 {
		all = append(all, contract.Labels{
			"difficulty": []string{"easy", "medium", "hard"}[i%3],
			"dependency": []string{"isolated", "chained"}[i/3%2],
			"tool_use":   []string{"no", "yes"}[i/6],
		})
	}
	return all
}()

func agentName(i int) string { return fmt.Sprintf("agent-%d", i) }

func handoff(task contract.Task) []byte {
	h := contract.Handoff{Task: &task}
	for i := range agents {
		h.Candidates = append(h.Candidates, agentName(i))
	}
	body, _ := json.Marshal(h) // plain data always encodes
	return body
}

// givenHandoffs returns a handoff for each of so many skills and contexts.
func givenHandoffs(skills, contextsEach int) (bodies [][]byte) {
	for skill := range skills {
		for _, context := range contexts[:contextsEach] {
			bodies = append(bodies, handoff(contract.Task{Text: "Fix the flaky retry test", Skill: fmt.Sprintf("skill-%d", skill), Context: context}))
		}
	}
	return bodies
}

// triageHandoff returns the nth request: twelve made-up words, of which a third
// are those of its specialist.
func triageHandoff(n int) contract.Handoff {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	words := make([]string, 12)
	for i := range words {
		word := rng.IntN(200)
		if i%3 == 0 {
			word = 200 + 30*(n%agents) + rng.IntN(30)
		}
		words[i] = strconv.FormatInt(int64(word+1)*2654435761%60_000_000, 36)
	}
	h := contract.Handoff{Task: &contract.Task{Text: strings.Join(words, " "), Skill: "support", Context: contract.Labels{}}}
	for i := range agents {
		h.Specialists = append(h.Specialists, agentName(i))
	}
	return h
}

// taggedHandoffs returns a handoff for the first 1 KB of each text that has as much.
func taggedHandoffs(path string) (bodies [][]byte, err error) {
	all, err := readTexts(path)
	if err != nil {
		return nil, err
	}
	for _, text := range all {
		if len(text) >= textBytes {
			bodies = append(bodies, handoff(contract.Task{Text: strings.ToValidUTF8(text[:textBytes], "")}))
		}
	}
	if len(bodies) == 0 {
		return nil, errors.New("found no text of 1 KB; run this from the root of the checkout, or give other -texts")
	}
	return bodies, nil
}

func readTexts(path string) (all []string, err error) {
	if path != "" {
		tasks, err := dataset.Read(path)
		for _, task := range tasks {
			all = append(all, task.Text)
		}
		return all, err
	}
	pages, _ := filepath.Glob("docs/*/*.md") // the pattern is valid
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			return nil, err
		}
		all = append(all, strings.Split(string(text), "\n## ")...)
	}
	return all, nil
}

// outcomeOf returns the nth outcome, for a decision. Seven in ten succeed.
func outcomeOf(n int, decision []byte) []byte {
	id, _, _ := strings.Cut(strings.TrimPrefix(string(decision[:min(len(decision), 64)]), `{"id":"`), `"`)
	return fmt.Appendf(nil, `{"decision_id":%q,"success":%t,"cost":0.012,"latency_ms":5400}`, id, rand.New(rand.NewPCG(uint64(n), 1)).Float64() < 0.7)
}
