package evaluation

import (
	"context"
	"slices"

	"cadmas/internal/encoder"
)

// memo encodes each text once for all splits, since an endpoint may charge for
// it. Unlike other encoders it is not safe for concurrent use.
type memo struct {
	encoder.Encoder
	known map[string]encoder.Vector
}

func (m memo) Encode(ctx context.Context, texts ...string) ([]encoder.Vector, error) {
	fresh := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { _, known := m.known[text]; return known })
	vectors, err := m.Encoder.Encode(ctx, fresh...)
	if err != nil {
		return nil, err
	}
	for i, text := range fresh {
		m.known[text] = vectors[i]
	}
	all := make([]encoder.Vector, len(texts))
	for i, text := range texts {
		all[i] = m.known[text]
	}
	return all, nil
}
