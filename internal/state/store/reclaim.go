package store

import (
	"bytes"
	"errors"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/y"
)

// deletesAtOnce keeps a transaction of deletes small.
const deletesAtOnce = 1000

// reclaim rewrites the value logs that are at least half stale. Badger does
// that only when asked. Unlike a rewrite, it needs little free space.
func (d *database) reclaim() error {
	for d.writable() == nil {
		if err := d.db.RunValueLogGC(0.5); errors.Is(err, badger.ErrNoRewrite) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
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
