package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sync/errgroup"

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
					sets, deletes = append(sets, Change{Key: key, Value: large}), append(deletes, Change{Key: key})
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

			must(t, db.reclaim())

			if logs := filesIn(db.db.Opts().Dir, ".vlog"); len(logs) != 1 {
				t.Errorf("%d value logs are left; want only the open one", len(logs))
			}
			if kept, err := db.Get("kept"); !bytes.Equal(kept, large) {
				t.Errorf("the live value has %d bytes: %v", len(kept), err)
			}
		})
	}
}

// Badger's rewrite of a value log is not tried beside writes: it reads the newest
// version without a lock, which is harmless but trips the race detector.
func TestReadsAndWritesGoOnThroughACompaction(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	for _, db := range []*database{d.events, d.history} {
		var both errgroup.Group
		done := make(chan struct{})
		both.Go(func() error { defer close(done); return errors.Join(db.compact(), db.compact(), db.compact()) })
		both.Go(func() error { return writeAndReadUntil(done, db) })
		must(t, both.Wait())
	}
}

func writeAndReadUntil(done <-chan struct{}, kv KV) error {
	for n := 0; ; n++ {
		written := fmt.Append(nil, n)
		if err := kv.Write([]Change{{Key: "n", Value: written}}); err != nil {
			return err
		}
		if read, err := kv.Get("n"); err != nil || !bytes.Equal(read, written) {
			return errors.Join(err, fmt.Errorf("wrote %s and read %s", written, read))
		}
		select {
		case <-done:
			return nil
		case <-time.After(time.Millisecond):
		}
	}
}
