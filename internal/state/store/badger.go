package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"
)

// database is a KV in Badger.
type database struct {
	db *badger.DB
	// room returns an error while the disk is too full to write to.
	room func() error
	// tally is nil unless writes are synced.
	tally *commitTally
	// checked says that every table was read at the start.
	checked bool
	damaged atomic.Pointer[damage]
}

// openDatabase opens a database that syncs either every write or none, since
// that is the only choice that Badger keeps reliably.
func openDatabase(dir string, synced bool, room func() error, log *slog.Logger) (*database, error) {
	if err := removeEmptyLogs(dir); err != nil {
		return nil, err
	}
	options := tuned(dir, synced).WithLogger(badgerLog{log})
	checked, err := checkTables(options)
	if err != nil {
		return nil, err
	}
	db, err := badger.Open(options)
	if err != nil {
		// Badger's errors carry a stack and wrap nothing.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		if strings.Contains(cause, syscall.EACCES.Error()) || strings.Contains(cause, syscall.EMFILE.Error()) {
			return nil, fmt.Errorf("open the store in %s: %s", dir, cause)
		}
		return nil, &damage{dir, errors.New(cause)}
	}
	return &database{db: db, room: room, checked: checked}, nil
}

// tuned keeps memory small: Badger's defaults suit a database server.
//
// Badger builds several tables at once, each in a pooled buffer of twice the
// table size that must not grow, so a memtable has to fit in one too. Compression
// would halve the disk use, and multiply those buffers by five.
func tuned(dir string, synced bool) badger.Options {
	// A transaction is capped at 15% of the memtable, not counting values past the
	// threshold. A report on 500 decisions needs the larger one.
	table, threshold := int64(4<<20), int64(2<<10)
	if synced {
		table, threshold = 8<<20, 1<<10
	}
	options := badger.DefaultOptions(dir).
		WithSyncWrites(synced).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithBaseTableSize(table).
		WithMemTableSize(table * 3 / 2).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithCompression(badgeroptions.None).
		WithBlockCacheSize(0).
		WithValueThreshold(threshold).
		WithValueLogFileSize(32 << 20).
		WithChecksumVerificationMode(badgeroptions.OnBlockRead).
		WithVerifyValueChecksum(true)
	options.TableSizeMultiplier = 1
	options.LmaxCompaction = true // or keys that were stale on reaching the last level would stay for good
	return options
}

// removeEmptyLogs clears away what a crash leaves between creating a log file
// and sizing it. Such a file holds nothing, yet Badger will not open beside it.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		kind := filepath.Ext(entry.Name())
		if info, statErr := entry.Info(); statErr == nil && info.Size() == 0 && (kind == ".mem" || kind == ".vlog") {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func (d *database) Get(key string) (value []byte, err error) {
	err = d.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(key))
		if err != nil {
			return err
		}
		return item.Value(func(stored []byte) error {
			value = append([]byte{}, stored...)
			return d.checkValue(item, stored)
		})
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return value, err
}

func (d *database) Scan(r Range, visit func(string, []byte) error) error {
	start := r.Past
	if start == "" {
		start = r.Prefix
		if r.Reverse {
			start += "\xff" // past every key, since keys are UTF-8
		}
	}
	return unlessStop(d.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(r.Prefix), Reverse: r.Reverse})
		defer it.Close()
		for it.Seek([]byte(start)); it.Valid(); it.Next() {
			key := string(it.Item().Key())
			if key == r.Past || key == headKey {
				continue
			}
			err := it.Item().Value(func(value []byte) error {
				if err := d.checkValue(it.Item(), value); err != nil {
					return err
				}
				return visit(key, value)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

func (d *database) Write(changes []Change) error {
	if err := d.writable(); err != nil {
		return err
	}
	err := d.db.Update(func(txn *badger.Txn) error {
		for _, c := range changes {
			if err := c.addTo(txn); err != nil {
				return err
			}
		}
		if d.tally == nil {
			return nil
		}
		return txn.Set([]byte(headKey), nil)
	})
	if err == nil && d.tally != nil {
		d.tally.note(d.db)
	}
	return err
}

func (d *database) writable() error {
	if found := d.damaged.Load(); found != nil {
		return found
	}
	return d.room()
}

func (c Change) addTo(txn *badger.Txn) error {
	if c.Value == nil {
		return txn.Delete([]byte(c.Key))
	}
	entry := badger.NewEntry([]byte(c.Key), c.Value)
	if c.TTL > 0 {
		entry = entry.WithTTL(c.TTL)
	}
	return txn.SetEntry(entry)
}

// badgerLog passes on Badger's warnings and drops its running commentary.
type badgerLog struct{ log *slog.Logger }

func (l badgerLog) Errorf(format string, args ...any) {
	l.log.Error("badger: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (l badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("badger: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (badgerLog) Infof(string, ...any)  {}
func (badgerLog) Debugf(string, ...any) {}
