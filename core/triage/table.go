package triage

import (
	"math/bits"
	"slices"
)

// A table has a bucket for about every bucketSize entries, up to maxBuckets.
const (
	bucketSize = 8
	maxBuckets = 1 << 14
)

// table is a multimap from terms to small values. It takes a third of the memory
// of a map of slices, and has an order that depends on its entries alone.
type table[V any] struct {
	// buckets is nil until the first insert. Their number is a power of two, and each is sorted by term.
	buckets [][]entry[V]
	len     int
}

// entry has exported fields for encoding/binary.
type entry[V any] struct {
	Term  term
	Value V
}

func (t *table[V]) bucket(key term) *[]entry[V] { return &t.buckets[int(key)&(len(t.buckets)-1)] }

// get returns a term's entries, oldest first. They are valid until the next
// insert or delete.
func (t *table[V]) get(key term) []entry[V] {
	if t.buckets == nil {
		return nil
	}
	bucket := *t.bucket(key)
	bucket = bucket[search(bucket, key):]
	if len(bucket) == 0 || bucket[0].Term != key {
		return nil
	}
	return bucket[:search(bucket, key+1)]
}

// getAll is get for many terms. Their searches advance in step and without
// branches, so that the processor waits for the memory of many at once.
func (t *table[V]) getAll(keys []term) [][]entry[V] {
	all := make([][]entry[V], len(keys))
	if t.buckets == nil {
		return all
	}
	left, longest := make([]int, len(keys)), 0
	for i, key := range keys {
		all[i] = *t.bucket(key)
		left[i], longest = len(all[i]), max(longest, len(all[i]))
	}
	for range bits.Len(uint(longest)) {
		for i, key := range keys {
			if n := left[i]; n > 0 {
				below := int((int64(all[i][n/2].Term) - int64(key)) >> 63) // all ones or none
				all[i], left[i] = all[i][(n/2+1)&below:], (n+below)/2
			}
		}
	}
	for i, key := range keys {
		n := 0
		for n < len(all[i]) && all[i][n].Term == key {
			n = 2*n + 1
		}
		all[i] = all[i][:search(all[i][:min(n, len(all[i]))], key+1)]
	}
	return all
}

// search returns the number of entries whose term is less than key.
func search[V any](bucket []entry[V], key term) int {
	low, high := 0, len(bucket)
	for low < high {
		if middle := int(uint(low+high) / 2); bucket[middle].Term < key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// insert adds an entry after the term's others, and returns its place.
func (t *table[V]) insert(key term, value V) *V {
	t.len++
	t.fit()
	return t.place(entry[V]{key, value})
}

func (t *table[V]) place(e entry[V]) *V {
	bucket := t.bucket(e.Term)
	if len(*bucket) == cap(*bucket) {
		*bucket = resized(*bucket)
	}
	at := search(*bucket, e.Term+1)
	*bucket = slices.Insert(*bucket, at, e)
	return &(*bucket)[at].Value
}

// fit gives the table the number of buckets that its length calls for.
func (t *table[V]) fit() {
	n := min(1<<bits.Len(uint(t.len/bucketSize)), maxBuckets)
	if n == len(t.buckets) {
		return
	}
	old := t.buckets
	t.buckets = make([][]entry[V], n)
	for _, bucket := range old {
		for _, e := range bucket {
			t.place(e)
		}
	}
}

// resized leaves less spare capacity than append would.
func resized[V any](bucket []entry[V]) []entry[V] {
	return append(make([]entry[V], 0, len(bucket)+len(bucket)/4+2), bucket...)
}

func (t *table[V]) deleteFunc(drop func(entry[V]) bool) {
	for i, bucket := range t.buckets {
		kept := slices.DeleteFunc(bucket, drop)
		if cap(kept) > len(kept)+len(kept)/2+8 {
			kept = resized(kept)
		}
		t.buckets[i], t.len = kept, t.len-len(bucket)+len(kept)
	}
	t.fit()
}
