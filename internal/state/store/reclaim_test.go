package store

import (
	"bytes"
	"fmt"
	"slices"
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
		d := &database{db: db, disk: volume(dir)}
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

func TestTheSpaceOfAFewLargeValuesComesBack(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	large := bytes.Repeat([]byte("result "), 30_000)
	for name, db := range map[string]*database{"deleted": d.events, "expired": d.history} {
		t.Run(name, func(t *testing.T) {
			const values = 340 // two value logs and a little
			var sets, deletes []Change
			for i := range values {
				key := fmt.Sprint("j/", i)
				if db == d.events {
					sets, deletes = append(sets, Change{Key: key, Value: large}), append(deletes, Change{Key: key, Erase: true})
				} else {
					sets = append(sets, Change{Key: key, Value: large, TTL: time.Second})
				}
			}
			must(t, db.Write([]Change{{Key: "kept", Value: large}}))
			for some := range slices.Chunk(sets, 20) {
				must(t, db.Write(some))
			}
			must(t, db.Write(deletes))
			testkit.Eventually(t, "the values to go", func() bool { value, _ := db.Get(sets[values-1].Key); return value == nil })

			must(t, db.erase(t.Context()))

			if logs := filesIn(db.db.Opts().Dir, ".vlog"); len(logs) != 2 || logs[0].Size() > 2*int64(len(large)) {
				t.Errorf("%d value logs are left; want one with the live value, and the open one", len(logs))
			}
			if kept, err := db.Get("kept"); !bytes.Equal(kept, large) {
				t.Errorf("the live value has %d bytes: %v", len(kept), err)
			}
		})
	}
}
