package triage

import (
	"math/rand/v2"
	"testing"
)

func TestATableAgreesWithAMap(t *testing.T) {
	rng, want := rand.New(rand.NewPCG(1, 2)), map[term][]int{}
	var got table[int]
	keys := make([]term, 300)
	for i := range keys {
		keys[i] = term(i%3 + maxBuckets*(i/3)) // so that they share buckets
	}
	for value := range 3000 {
		key := keys[rng.IntN(1+rng.IntN(len(keys)))]
		got.insert(key, value)
		want[key] = append(want[key], value)
	}
	for i, entries := range got.getAll(keys) {
		if len(entries) != len(want[keys[i]]) || len(got.get(keys[i])) != len(entries) {
			t.Fatalf("%d has %d entries, want %d", keys[i], len(entries), len(want[keys[i]]))
		}
		for j, e := range entries {
			if e.Value != want[keys[i]][j] {
				t.Fatalf("%d has %v, want %v", keys[i], entries, want[keys[i]])
			}
		}
	}
}
