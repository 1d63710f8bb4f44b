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
	dir    string
	synced bool
	disk   volume
	log    *slog.Logger
	// commits is nil unless writes are synced.
	commits *commitCounter
	// checked says that every table was read at the start.
	checked bool
	damaged atomic.Pointer[damage]

	// swapping is held for reading by each use of db, which a rewrite replaces.
	swapping    sync.RWMutex
	db          *badger.DB
	stale       staleness
	nextRewrite time.Time
	// unerased holds why the last rewrite failed, if it did.
	unerased atomic.Pointer[error]
}

// internalPrefix starts the keys that a database keeps for itself.
const internalPrefix = "~"

func isInternal(key string) bool { return strings.HasPrefix(key, internalPrefix) }

// openDatabase opens a database that syncs either every write or none, since
// that is the only choice that Badger keeps reliably.
func openDatabase(dir string, synced bool, disk volume, log *slog.Logger) (*database, error) {
	if err := errors.Join(finishRewrite(dir), removeEmptyLogs(dir)); err != nil {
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
	return &database{dir: dir, synced: synced, disk: disk, log: log, checked: checked, db: db, stale: staleness{due: readDue(db)}}, nil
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

func (d *database) view(read func(*badger.Txn) error) error {
	d.swapping.RLock()
	defer d.swapping.RUnlock()
	return d.db.View(read)
}

func (d *database) valueOf(item *badger.Item) (value []byte, err error) {
	err = item.Value(func(stored []byte) error {
		value = append([]byte{}, stored...)
		return d.checkValue(item, stored)
	})
	return value, err
}

func (d *database) Get(key string) (value []byte, err error) {
	err = d.view(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(key))
		if err == nil {
			value, err = d.valueOf(item)
		}
		return err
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
	return unlessStop(d.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(r.Prefix), Reverse: r.Reverse})
		defer it.Close()
		for it.Seek([]byte(start)); it.Valid(); it.Next() {
			key := string(it.Item().Key())
			if key == r.Past || isInternal(key) {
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
	d.swapping.RLock()
	defer d.swapping.RUnlock()
	if err := d.writable(changes...); err != nil {
		return err
	}
	due := dueOf(changes)
	err := d.db.Update(func(txn *badger.Txn) error {
		for _, c := range changes {
			if err := c.addTo(txn); err != nil {
				return err
			}
		}
		if !d.stale.isDueBy(due) {
			if err := txn.Set(fmt.Appendf(nil, "%s%016x", duePrefix, due), nil); err != nil {
				return err
			}
		}
		if !d.synced {
			return nil
		}
		return txn.Set([]byte(headKey), nil)
	})
	if err == nil {
		d.stale.wrote(changes, due)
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
