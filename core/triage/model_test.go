package triage_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cadmas/core/triage"
)

// world makes up requests. Each kind has a few words of its own among many
// common ones, and belongs to one desk.
type world struct {
	rng         *rand.Rand
	specialists []triage.Specialist
	kinds       []kind
	common      []string
	space       string
}

type kind struct {
	words []string
	desk  string
}

type language struct {
	first, last rune
	length      int
	space       string
}

var latin = language{'a', 'z', 6, " "}

func newWorld(seed uint64, desks int, l language) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 1)), space: l.space}
	vocabulary := func(n int) []string {
		words := make([]string, n)
		for i := range words {
			for range l.length {
				words[i] += string(l.first + w.rng.Int32N(l.last-l.first+1))
			}
		}
		return words
	}
	w.common = vocabulary(300)
	for d := range desks {
		name := fmt.Sprint("desk-", d)
		w.specialists = append(w.specialists, triage.Specialist{Name: name})
		for range 3 {
			w.kinds = append(w.kinds, kind{vocabulary(8), name})
		}
	}
	return w
}

func (w *world) text(k kind) string {
	var words []string
	for range 4 {
		words = append(words, k.words[w.rng.IntN(len(k.words))], w.common[w.rng.IntN(1+w.rng.IntN(len(w.common)))])
	}
	return strings.Join(words, w.space)
}

func (w *world) request(text string) triage.Request {
	return triage.Request{Features: triage.Extract(text), Specialists: w.specialists}
}

func (w *world) anyKind() kind { return w.kinds[w.rng.IntN(len(w.kinds))] }

// teach gives confirmed examples, with the proposals of a triage of some accuracy.
func (w *world) teach(m *triage.Model, n int, accuracy float64) {
	for range n {
		k := w.anyKind()
		r := w.request(w.text(k))
		if r.Proposed = k.desk; w.rng.Float64() > accuracy {
			r.Proposed = w.anyKind().desk
		}
		m.Learn(triage.Example{Request: r, Resolver: k.desk, Confirmed: true})
	}
}

// sureOf returns the share of a kind's requests that the model would send to a desk unasked.
func (w *world) sureOf(m *triage.Model, k kind, desk string) (share float64) {
	for range 50 {
		if a := m.Decide(triage.Question{Request: w.request(w.text(k))}); a.Sure && a.Agent == desk {
			share += 1.0 / 50
		}
	}
	return share
}

func encode(t *testing.T, m *triage.Model) (records [][]byte) {
	t.Helper()
	if err := m.Encode(func(record json.RawMessage) error {
		records = append(records, record)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return records
}

func TestItLearnsInAnyScript(t *testing.T) {
	for name, l := range map[string]language{
		"Latin":                latin,
		"Latin without spaces": {'a', 'z', 6, ""},
		"Arabic":               {'ب', 'غ', 5, " "},
		"Chinese":              {'一', '一' + 2000, 2, ""},
		"Korean":               {'가', '가' + 1000, 3, " "},
		"Thai":                 {'ก', 'ฮ', 5, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w, m := newWorld(1, 4, l), new(triage.Model)
			w.teach(m, 300, 0.8)
			if share := w.sureOf(m, w.kinds[4], w.kinds[4].desk); share < 0.9 {
				t.Errorf("it is sure and right for %.2f of requests", share)
			}
		})
	}
}

func TestARestoredModelGoesOnAsTheOriginal(t *testing.T) {
	w, original, restored := newWorld(2, 4, latin), new(triage.Model), new(triage.Model)
	w.teach(original, 200, 0.8)
	for _, record := range encode(t, original) {
		if err := restored.Decode(record); err != nil || len(record) > 100_000 {
			t.Fatalf("a record of %d bytes: %v", len(record), err)
		}
	}
	newWorld(3, 5, latin).teach(original, 100, 0.8)
	newWorld(3, 5, latin).teach(restored, 100, 0.8)
	if !bytes.Equal(bytes.Join(encode(t, original), nil), bytes.Join(encode(t, restored), nil)) {
		t.Error("the models differ")
	}
}
