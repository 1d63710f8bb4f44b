package service

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/testkit/llmtest"
)

func TestEmbeddingsHelpTriageAndTheirLossCostsNoAnswer(t *testing.T) {
	var (
		calls atomic.Int64
		down  atomic.Bool
	)
	url := llmtest.Embeddings(t, func(text string) ([]float64, error) {
		if calls.Add(1); down.Load() {
			return nil, errors.New("down")
		}
		if strings.Contains(text, "atm") || strings.Contains(text, "Geldautomat") {
			return []float64{1, -1}, nil
		}
		return []float64{-1, 1}, nil
	})
	r := newRig(t, func(s *Settings, _ *Options) {
		s.Triage.Encoder.URL, s.Triage.Encoder.Model, s.Triage.Encoder.Timeout = url, "small", time.Minute
	})
	for range 10 {
		for text, desk := range map[string]string{"the atm is empty": "cash", "my pin is blocked": "cards"} {
			do(r, r.Outcome, `{"task": {"text": %q}, "agent": %q, "status": "finished", %s}`, text, desk, desks)
		}
	}
	ask := func(text string) (agent string, confidence float64) {
		d := do(r, r.Handoff, `{"task": {"text": %q}, %s}`, text, desks)
		return d.Triage.Agent, d.Triage.Confidence
	}
	if agent, confidence := ask("Geldautomat leer"); agent != "cash" || confidence < 0.9 || calls.Load() != 3 {
		t.Errorf("got %s at %.2f, after %d calls for three texts", agent, confidence, calls.Load())
	}
	down.Store(true)
	ask("this atm is empty")
	failed := calls.Load()
	if agent, _ := ask("that atm is empty"); agent != "cash" || calls.Load() != failed {
		t.Errorf("with the endpoint down, got %s after %d more calls", agent, calls.Load()-failed)
	}
}
