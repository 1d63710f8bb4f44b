// Package encoder turns texts into vectors, by hashing their n-grams or by
// asking an OpenAI-compatible embeddings endpoint.
package encoder

import (
	"context"
	"math"
	"slices"
	"strings"
)

// Encoder gives each text a vector of unit length. It is safe for concurrent use.
type Encoder interface {
	// Name identifies the vector space. A trained model records it.
	Name() string
	// Encode returns a vector for each text, in order.
	Encode(ctx context.Context, texts ...string) ([]Vector, error)
}

// Feature is one dimension of a vector.
type Feature struct {
	Index uint32
	Value float32
}

// Vector is a sparse vector, in order of index.
type Vector []Feature

// Form is the first index of the features that tell how a text is written
// rather than what it is about. They predict difficulty, but not topic.
const Form = 1 << 31

// Topic returns the features that tell what a text is about.
func (v Vector) Topic() Vector {
	if at := slices.IndexFunc(v, func(f Feature) bool { return f.Index >= Form }); at >= 0 {
		return v[:at]
	}
	return v
}

// Similarity is the cosine between the topics of two texts.
func Similarity(a, b Vector) float64 {
	var dot, aa, bb float64
	for len(a) > 0 && a[0].Index < Form || len(b) > 0 && b[0].Index < Form {
		var x, y float64
		at := min(a.first(), b.first())
		if a.first() == at {
			x, a = float64(a[0].Value), a[1:]
		}
		if b.first() == at {
			y, b = float64(b[0].Value), b[1:]
		}
		dot, aa, bb = dot+x*y, aa+x*x, bb+y*y
	}
	if dot == 0 {
		return 0
	}
	return dot / math.Sqrt(aa*bb)
}

func (v Vector) first() uint32 {
	if len(v) == 0 {
		return math.MaxUint32
	}
	return v[0].Index
}

func (v Vector) normalize() Vector {
	var sum float64
	for _, f := range v {
		sum += float64(f.Value) * float64(f.Value)
	}
	if sum > 0 {
		length := float32(math.Sqrt(sum))
		for i := range v {
			v[i].Value /= length
		}
	}
	return v
}

// clip keeps the start and the end of a long text, since the question often
// comes last.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"\n"+text[len(text)-limit/2:], "")
}
