package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"
)

// database is a KV in Badger.
type database struct {
	db   *badger.DB
	disk volume
	// commits is nil unless writes are synced.
	commits *commitCounter
	// checked says that every table was read at the start.
	checked bool
	damaged atomic.Pointer[damage]
	// compacting is held for reading by each write, since Badger refuses writes
	// during a forced compaction.
	compacting sync.RWMutex
	// nextCompaction is the earliest time to force another.
	nextCompaction time.Time
}

// openDatabase opens a database that syncs either every write or none, since
// that is the only choice that Badger keeps reliably.
func openDatabase(dir string, synced bool, disk volume, log *slog.Logger) (*database, error) {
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
	return &database{db: db, disk: disk, checked: checked}, nil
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
	return options
}

// removeEmptyLogs clears away what a crash leaves between creating a log file
// and sizing it. Such a file holds nothing, yet Badger will not open beside it.
func removeEmptyLogs(dir string) error {
	for _, file := range filesIn(dir, ".mem", ".vlog") {
		if file.Size() > 0 {
			continue
		}
		if err := os.Remove(filepath.Join(dir, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

// filesIn lists a database's files of some kinds, by name and so by age.
func filesIn(dir string, extensions ...string) (files []os.FileInfo) {
	entries, _ := os.ReadDir(dir) // a new store has no folder, and Badger reports other faults
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && slices.Contains(extensions, filepath.Ext(entry.Name())) {
			files = append(files, info)
		}
	}
	return files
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
			if key == r.Past || key == headKey || key == compactionKey {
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
	d.compacting.RLock()
	defer d.compacting.RUnlock()
	if err := d.writable(changes...); err != nil {
		return err
	}
	err := d.db.Update(func(txn *badger.Txn) error {
		for _, c := range changes {
			if err := c.addTo(txn); err != nil {
				return err
			}
		}
		if d.commits == nil {
			return nil
		}
		return txn.Set([]byte(headKey), nil)
	})
	if err == nil && d.commits != nil {
		d.commits.note(d.db)
	}
	return err
}

// writable returns why a write would be refused: damage, or a full disk.
func (d *database) writable(changes ...Change) error {
	if found := d.damaged.Load(); found != nil {
		return found
	}
	return d.disk.admit(changes)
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
