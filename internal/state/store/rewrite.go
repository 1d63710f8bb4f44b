package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Badger leaves a deleted or expired value in its files until a compaction happens
// to reach it, which may be never. To be rid of one, a database copies what is
// live into a new folder while it serves, and then takes that in place of its own.

const (
	// duePrefix + a Unix time says that the files hold something to erase from then on.
	duePrefix = internalPrefix + "due/"
	never     = math.MaxInt64 - 1

	// After a rewrite there is a pause of a second for each bytesPerSecond that it
	// copied, and of at least shortestPause.
	bytesPerSecond = 1 << 20
	shortestPause  = 30 * time.Second

	newSuffix, oldSuffix = ".new", ".old"
)

// staleness says when a database needs a rewrite, and what one under way has missed.
type staleness struct {
	mu  sync.Mutex
	due int64
	// changed holds the keys that were written during a rewrite, and whether with
	// Erase. It is nil at other times.
	changed map[string]bool
}

// dueOf returns the time from which some changes leave something to erase.
func dueOf(changes []Change) int64 {
	due := int64(never)
	for _, c := range changes {
		if c.Erase {
			return 0
		} else if c.TTL > 0 {
			due = min(due, time.Now().Add(c.TTL).Unix())
		}
	}
	return due
}

// readDue takes a database that has keys and no such time to be due at once.
func readDue(db *badger.DB) (due int64) {
	if db.MaxVersion() == 0 {
		return never + 1 // so that the first write stores a time
	}
	txn := db.NewTransaction(false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(duePrefix)})
	defer it.Close()
	if it.Rewind(); it.Valid() {
		due, _ = strconv.ParseInt(string(it.Item().Key()[len(duePrefix):]), 16, 64)
	}
	return due
}

func (s *staleness) isDueBy(t int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.due <= t
}

// wrote notes changes that have been committed.
func (s *staleness) wrote(changes []Change, due int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due = min(s.due, due); s.changed != nil {
		for _, c := range changes {
			s.changed[c.Key] = s.changed[c.Key] || c.Erase
		}
	}
}

// track returns the keys that have changed, and notes further ones in next.
func (s *staleness) track(next map[string]bool) (changed map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed, s.changed = s.changed, next
	return changed
}

// erase rewrites the database if that is due. Calls must not overlap.
func (d *database) erase(ctx context.Context) error {
	if !d.stale.isDueBy(time.Now().Unix()) || time.Now().Before(d.nextRewrite) {
		return nil
	}
	copied, err := d.rewrite(ctx)
	d.nextRewrite = time.Now().Add(max(shortestPause, time.Duration(copied/bytesPerSecond)*time.Second))
	if err != nil {
		err = fmt.Errorf("erased or expired text is still in %s: %w", d.dir, err)
	}
	d.unerased.Store(&err)
	return err
}

// rewrite returns about how many bytes it copied. If it fails, the database is as it was.
func (d *database) rewrite(ctx context.Context) (copied int, err error) {
	if err := errors.Join(d.verify(), d.writable(), finishRewrite(d.dir)); err != nil {
		return 0, err
	}
	to, err := openDatabase(d.dir+newSuffix, d.synced, d.disk, d.log)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, to.db.Close(), finishRewrite(d.dir)) }()
	c := &copier{ctx: ctx, from: d, to: to}
	d.stale.track(map[string]bool{})
	defer d.stale.track(nil)
	if err := c.copyAll(); err != nil {
		return c.copied, err
	}
	// This leaves little for the second closing to do, for which readers wait.
	if err := errors.Join(to.db.Close(), to.reopen()); err != nil {
		return c.copied, err
	}
	// To wait for the lock would hold up new readers, and deadlock one that is inside a scan.
	for ; ; time.Sleep(time.Millisecond) {
		if err := c.copyChanged(); err != nil {
			return c.copied, err
		}
		if d.swapping.TryLock() {
			break
		}
	}
	defer d.swapping.Unlock()
	if err := errors.Join(c.copyChanged(), to.db.Close()); err != nil {
		return c.copied, err
	}
	return c.copied, d.swap()
}

// swap takes the whole copy in place of the database. The caller holds swapping.
func (d *database) swap() error {
	err := errors.Join(d.db.Close(), d.commits.reset())
	if err == nil {
		err = os.Rename(d.dir, d.dir+oldSuffix)
	}
	if err == nil {
		err = placeCopy(d.dir)
	}
	return errors.Join(err, d.reopen())
}

// reopen follows a closing. Nothing else may be using the database.
func (d *database) reopen() error {
	db, err := badger.Open(d.db.Opts())
	if err != nil {
		d.damaged.Store(&damage{d.dir, err})
		return err
	}
	d.db = db
	d.commits.note(db)
	d.stale.mu.Lock()
	defer d.stale.mu.Unlock()
	d.stale.due = readDue(db)
	return nil
}

// placeCopy gives the copy the database's name, if the old folder has given that up.
func placeCopy(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.Rename(dir+newSuffix, dir); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(dir))
	if err != nil {
		return err
	}
	_ = parent.Sync() // not every system can sync a folder
	return parent.Close()
}

// finishRewrite clears away what a rewrite has left, at whatever point it ended.
func finishRewrite(dir string) error {
	if err := placeCopy(dir); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir+newSuffix), os.RemoveAll(dir+oldSuffix))
}

// copier moves keys from one database to another, in batches.
type copier struct {
	ctx          context.Context
	from, to     *database
	batch        []Change
	size, copied int
}

func (c *copier) copyAll() error {
	return c.from.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if key := string(it.Item().Key()); !isInternal(key) {
				if err := c.add(Change{Key: key}, it.Item()); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (c *copier) copyChanged() error {
	changed := c.from.stale.track(map[string]bool{})
	return c.from.db.View(func(txn *badger.Txn) error {
		for _, key := range slices.Sorted(maps.Keys(changed)) {
			item, err := txn.Get([]byte(key))
			if err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
				return err
			}
			if err := c.add(Change{Key: key, Erase: changed[key]}, item); err != nil {
				return err
			}
		}
		return c.flush()
	})
}

// add gives a change the value and the expiry of an item, or none if that is nil.
func (c *copier) add(change Change, item *badger.Item) (err error) {
	if item != nil {
		if change.Value, err = c.from.valueOf(item); err != nil {
			return err
		}
		if at := item.ExpiresAt(); at != 0 {
			change.TTL = max(time.Until(time.Unix(int64(at), 0)), 1)
		}
	}
	if c.batch, c.size = append(c.batch, change), c.size+change.size(); c.size < flushBytes {
		return nil
	}
	return c.flush()
}

// flush stops short of the space that the database itself needs.
func (c *copier) flush() error {
	batch := c.batch
	c.batch, c.size, c.copied = nil, 0, c.copied+c.size
	if c.to.disk.has(spaceToWrite+spaceToFlush) != nil {
		return errors.New("the disk has no space for a second copy of it; free some")
	}
	if c.ctx.Err() != nil || len(batch) == 0 {
		return c.ctx.Err()
	}
	return c.to.Write(batch)
}
