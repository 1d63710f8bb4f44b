package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"cadmas/internal/testkit"
)

func TestExpiredKeysLeaveTablesThatNoLaterWriteOverlaps(t *testing.T) {
	dir := t.TempDir()
	// compacted writes to the database, moves all of it to the last level, and counts its keys.
	compacted := func(write func(*database)) (keys uint32) {
		options := badger.DefaultOptions(dir).WithMemTableSize(8 << 20).WithCompactL0OnClose(true).WithLogger(nil)
		db, err := badger.Open(options)
		must(t, err)
		d := &database{db: db, room: func() error { return nil }}
		write(d)
		_, err = d.Get("any") // a compaction keeps the versions that the last read could see
		must(t, err)
		must(t, db.Close())
		db, err = badger.Open(options)
		must(t, err)
		defer db.Close()
		for _, table := range db.Tables() {
			keys += table.KeyCount
		}
		return keys
	}
	const old = deletesAtOnce + 500
	var changes []Change
	for i := range old {
		changes = append(changes, Change{Key: fmt.Sprintf("d/1/%05d", i), Value: []byte("old"), TTL: 3 * time.Second})
	}
	compacted(func(d *database) { must(t, d.Write(append(changes, Change{Key: "d/2", Value: []byte("live")}))) })
	keys := compacted(func(d *database) {
		testkit.Eventually(t, "the keys to expire", func() bool { value, _ := d.Get(changes[old-1].Key); return value == nil })
		must(t, d.Write([]Change{{Key: "d/3", Value: []byte("new")}}))
		must(t, d.deleteExpired())
	})
	if keys != 2 {
		t.Errorf("the tables hold %d keys; want the 2 that are live", keys)
	}
}
