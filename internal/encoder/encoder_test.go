package encoder_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/encoder"
	"cadmas/internal/testkit/llmtest"
	"cadmas/plugins/llm"
)

func TestNGramSimilarityGoesByTopicAlone(t *testing.T) {
	for _, tt := range []struct {
		name, a, b string
		want       float64
	}{
		{"case, endings and punctuation do not matter", "Calculate the primes!", "prime calculation", 1},
		{"one stem of two is shared", "prime number", "prime minister", 0.5},
		{"numbers, symbols and fillers are no topic", "the cat + 12", "the dog + 12", 0},
		{"a script without spaces", "数学", "数字", 0.5},
		{"an empty text", "", "prime", 0},
		{"the end of a long text is seen", strings.Repeat(". ", 500_000) + "prime", "prime", 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := encoder.Similarity(encoder.NGrams{}.Vector(tt.a), encoder.NGrams{}.Vector(tt.b)); math.Abs(got-tt.want) > 1e-6 {
				t.Errorf("got %v, want %v", got, tt.want)
			}
		})
	}
}

// Stored models depend on the features. If they must change, so must the name.
func TestNGramFeaturesAreFixedForTheirName(t *testing.T) {
	var sum uint32
	v := encoder.NGrams{}.Vector("What is 12% of x^2?\nExplain the primes.")
	for _, f := range v {
		sum += f.Index
	}
	if got := fmt.Sprint(encoder.NGrams{}.Name(), " ", len(v), " ", sum); got != "ngrams-1 67 2790599130" {
		t.Errorf("got %s", got)
	}
}

func TestRemoteKeepsOrderAcrossBatchesAndNormalizes(t *testing.T) {
	url := llmtest.Embeddings(t, func(text string) ([]float64, error) {
		if text == "odd" {
			return []float64{3, 4}, nil
		}
		return []float64{0, 2}, nil
	})
	texts := make([]string, 70)
	texts[33] = "odd"
	vectors, err := encoder.Remote{Endpoint: llm.Endpoint{URL: url}, Model: "m"}.Encode(t.Context(), texts...)
	if err != nil || len(vectors) != 70 {
		t.Fatalf("got %d vectors, error %v", len(vectors), err)
	}
	if want := []encoder.Vector{{{0, 0}, {1, 1}}, {{0, 0.6}, {1, 0.8}}}; !reflect.DeepEqual(vectors[32:34], want) {
		t.Errorf("got %v, want %v", vectors[32:34], want)
	}
}

func TestRemoteFitsDenseTextIntoASmallModel(t *testing.T) {
	url := llmtest.Embeddings(t, func(text string) ([]float64, error) {
		// Each symbol is a token, and the server adds one at either end.
		if len(text)+2 > 512 || !strings.HasPrefix(text, "<") || !strings.HasSuffix(text, ">") {
			return nil, fmt.Errorf("got %d bytes: %s", len(text), text)
		}
		return []float64{1}, nil
	})
	if _, err := (encoder.Remote{Endpoint: llm.Endpoint{URL: url}, Model: "m"}).Encode(t.Context(), "<"+strings.Repeat("{}", 300)+">"); err != nil {
		t.Error(err)
	}
}
