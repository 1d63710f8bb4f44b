package store

import (
	"errors"
	"fmt"
	"testing"
)

type breakable struct {
	KV
	err error
}

func (b *breakable) Write(changes []Change) error {
	if b.err != nil {
		return b.err
	}
	return b.KV.Write(changes)
}

func TestAQueueOutlastsABrokenStoreWithinItsBound(t *testing.T) {
	behind := &breakable{Memory(), errors.New("disk full")}
	q := NewQueue(behind)
	value := make([]byte, 1<<20)
	for n := range 40 {
		must(t, q.Write([]Change{{Key: fmt.Sprint(n), Value: value}}))
		q.flush()
	}
	oldest, _ := q.Get("0")
	newest, _ := q.Get("39")
	if dropped, err := q.Status(); dropped != 9 || err == nil || oldest != nil || newest == nil {
		t.Errorf("dropped %d, with the error %v", dropped, err)
	}

	behind.err = nil
	q.flush()
	stored := 0
	must(t, behind.Scan(Range{}, func(string, []byte) error { stored++; return nil }))
	if _, err := q.Status(); stored != 31 || err != nil || q.bytes != 0 || len(q.latest) != 0 {
		t.Errorf("stored %d, with the error %v and %d bytes queued", stored, err, q.bytes)
	}
}
