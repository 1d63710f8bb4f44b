package sidecar

import "testing"

func TestGarbageIsBoundedByWhatMustBeScanned(t *testing.T) {
	for _, c := range []struct {
		name          string
		live, scanned uint64
		want          int
	}{
		{"before the first collection Go's default holds", 0, 0, 100},
		{"a small heap may double", 20 << 20, 2 << 20, 100},
		{"a heap of buffers gets the least", 192 << 20, 10 << 20, 25},
		{"a heap of cells gets nearly Go's default", 1000 << 20, 800 << 20, 80},
	} {
		if got := gcPercent(c.live, c.scanned); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
