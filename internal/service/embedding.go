package service

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cadmas/core/triage"
	"cadmas/internal/team/encoder"
	"cadmas/internal/team/planner"
)

const (
	// cachedEmbeddings spares a second call when a request is asked about again with a proposal.
	cachedEmbeddings = 1024
	// embeddingPause is how long an endpoint that failed is left alone.
	embeddingPause = 10 * time.Second
)

// embedder gets the embeddings that learned triage can use beside a text's terms.
type embedder struct {
	encoder encoder.Encoder
	timeout time.Duration
	log     *slog.Logger

	mu      sync.Mutex
	cache   *simplelru.LRU[string, []byte]
	retryAt time.Time
}

// newEmbedder returns nil if the settings name no endpoint.
func newEmbedder(settings planner.EncoderSettings, log *slog.Logger) *embedder {
	if settings.URL == "" {
		return nil
	}
	cache, _ := simplelru.NewLRU[string, []byte](cachedEmbeddings, nil) // it fails only for a size of 0
	return &embedder{encoder: settings.Encoder(), timeout: settings.Timeout, log: log, cache: cache}
}

// embed returns a text's embedding as features hold it, or nil if the endpoint
// gives none in time.
func (e *embedder) embed(ctx context.Context, text string, now time.Time) []byte {
	key := digest(text)
	e.mu.Lock()
	embedding, cached := e.cache.Get(key)
	paused := now.Before(e.retryAt)
	e.mu.Unlock()
	if cached || paused {
		return embedding
	}
	limited, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	vectors, err := e.encoder.Encode(limited, text)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		// A caller that gave up has lost its answer to the endpoint too.
		e.retryAt = now.Add(embeddingPause)
		e.log.Warn("triage goes on without embeddings for a while", "error", err)
		return nil
	}
	values := make([]float32, len(vectors[0]))
	for i, feature := range vectors[0] {
		values[i] = feature.Value
	}
	embedding = triage.Features{}.WithEmbedding(values).Embedding
	e.cache.Add(key, embedding)
	return embedding
}
