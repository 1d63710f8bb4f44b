package encoder

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cadmas/plugins/llm"
)

// Remote encodes with an embedding model behind an endpoint.
type Remote struct {
	Endpoint llm.Endpoint
	Model    string
}

const (
	// remoteBytes keeps a text within the 512 tokens of small embedding models,
	// past which llama.cpp refuses the whole batch. Code and formulas can take a
	// token for every byte.
	remoteBytes = 500
	remoteBatch = 32
)

// Name holds the model but not the URL, so that a server may move.
func (r Remote) Name() string { return "embeddings:" + r.Model }

// Encode asks the endpoint, a batch at a time.
func (r Remote) Encode(ctx context.Context, texts ...string) ([]Vector, error) {
	var vectors []Vector
	for batch := range slices.Chunk(slices.Clone(texts), remoteBatch) {
		for i, text := range batch {
			batch[i] = cmp.Or(clip(text, remoteBytes), " ") // servers refuse an empty text
		}
		embeddings, err := r.Endpoint.Embed(ctx, r.Model, batch)
		if err != nil {
			return nil, fmt.Errorf("embed with %s: %w", r.Model, err)
		}
		for _, embedding := range embeddings {
			v := make(Vector, len(embedding))
			for i, value := range embedding {
				v[i] = Feature{uint32(i), float32(value)}
			}
			vectors = append(vectors, v.normalize())
		}
	}
	return vectors, nil
}
