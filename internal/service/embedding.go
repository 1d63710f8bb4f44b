package service

import (
	"cmp"
	"context"
	"time"

	"cadmas/core/triage"
	"cadmas/internal/config/setting"
	"cadmas/internal/encoder"
)

// Embeddings names the endpoint whose embeddings learned triage can use beside a text's terms.
type Embeddings struct {
	encoder.Settings `yaml:",inline"`
	Timeout          time.Duration `yaml:"timeout" doc:"How long a request waits for an embedding before it goes on without."`
}

// Validate returns the first wrong setting.
func (e Embeddings) Validate() error {
	if e.Timeout <= 0 {
		return setting.Errorf("timeout", "is %v; use a time such as 150ms", e.Timeout)
	}
	return e.Settings.Validate()
}

// EmbeddingsErr says why embeddings are not arriving, for triage or for the team model.
func (s *Service) EmbeddingsErr() error { return cmp.Or(s.embedder.Err(), s.planner.EncoderErr()) }

// embed returns a text's embedding as features hold it, or nil if there is no
// endpoint or it gives none in time.
func (s *Service) embed(ctx context.Context, text string) []byte {
	if s.settings.Triage.Encoder.URL == "" {
		return nil
	}
	var values []float32
	for _, feature := range s.embedder.Vector(ctx, text) {
		values = append(values, feature.Value)
	}
	if values == nil {
		return nil
	}
	return triage.Features{}.WithEmbedding(values).Embedding
}
