package store

import (
	"bytes"
	"errors"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/y"
)

const (
	// deletesAtOnce keeps a transaction of deletes small.
	deletesAtOnce = 1000
	// compactionKey exists only to be dropped, which forces a compaction.
	compactionKey = "~compact"
	// compactionSpacing keeps forced compactions to a thousandth of the time.
	compactionSpacing = 1000
)

// reclaim rewrites the value logs that are at least half stale. Badger does
// that only when asked.
func (d *database) reclaim() error {
	if d.writable() == nil && time.Now().After(d.nextCompaction) && d.mostlyValueLogs() {
		if err := d.compact(); err != nil {
			return err
		}
	}
	for d.writable() == nil {
		if err := d.db.RunValueLogGC(0.5); errors.Is(err, badger.ErrNoRewrite) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// mostlyValueLogs reports whether the closed value logs outweigh the tables.
// Badger learns that a value is stale only in a compaction, and starts one only
// when enough keys have come. A few large values can therefore stay for good.
func (d *database) mostlyValueLogs() bool {
	var logs, open, tables int64
	for _, file := range filesIn(d.db.Opts().Dir, ".vlog") {
		logs, open = logs+open, file.Size()
	}
	for _, level := range d.db.Levels() {
		tables += level.Size
	}
	return logs > max(tables, d.db.Opts().ValueLogFileSize)
}

// compact flushes the memtable and compacts the first level, while reads and
// writes wait. Dropping a prefix is the one call of Badger's that does both.
func (d *database) compact() error {
	if err := d.Write([]Change{{Key: compactionKey, Value: []byte{}}}); err != nil {
		return err
	}
	d.compacting.Lock()
	defer d.compacting.Unlock()
	start := time.Now()
	err := d.db.DropPrefix([]byte(compactionKey))
	d.nextCompaction = start.Add(compactionSpacing * time.Since(start))
	return err
}

// deleteExpired deletes the expired keys at the start of each table in the last
// level. Badger drops such a key only when a newer write overlaps its table, and
// keys that grow with time never do, so the tables would stay for good.
func (d *database) deleteExpired() error {
	return d.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{AllVersions: true})
		defer it.Close()
		for _, table := range d.db.Tables() {
			if table.Level < d.db.Opts().MaxLevels-1 {
				continue
			}
			it.Seek(y.ParseKey(table.Left))
			for end := y.ParseKey(table.Right); d.writable() == nil; {
				deletes := expiredRun(it, end)
				if len(deletes) == 0 {
					break
				}
				if err := d.Write(deletes); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// expiredRun reads on until a key is live or past the end.
func expiredRun(it *badger.Iterator, end []byte) (deletes []Change) {
	for it.Valid() && len(deletes) < deletesAtOnce {
		newest := it.Item()
		if !newest.IsDeletedOrExpired() || bytes.Compare(newest.Key(), end) > 0 {
			break
		}
		key := string(newest.Key())
		if newest.ExpiresAt() != 0 { // or it is deleted already
			deletes = append(deletes, Change{Key: key})
		}
		for it.Valid() && string(it.Item().Key()) == key {
			it.Next()
		}
	}
	return deletes
}
