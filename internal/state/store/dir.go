package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// format is the version of everything in a data folder.
	format = 1
	// smallBytes is the size of the tables up to which a stop waits for a rewrite.
	smallBytes    = 32 << 20
	damagedSuffix = ".damaged"
)

// Dir is an open data folder. Beside its two databases it has FORMAT, the version;
// COMMITS, by which lost commits are noticed; RESERVE, which is deleted to let the
// brake be pulled on a full disk; and LOCK, which keeps a second sidecar out.
type Dir struct {
	path            string
	disk            volume
	log             *slog.Logger
	lock            *flock.Flock
	events, history *database
}

// Open opens a data folder, and makes it if it is missing. One process can have
// it open at a time.
func Open(path string, log *slog.Logger) (_ *Dir, err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w; choose another with --data", err)
	}
	d := &Dir{path: path, disk: volume(path), log: log, lock: flock.New(filepath.Join(path, "LOCK"))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another sidecar is using the data folder %s; stop it, or give this one its own with --data", path)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.Close())
		}
	}()
	if err := d.disk.has(spaceToFlush); err != nil {
		return nil, err
	}
	if err := checkFormat(path); err != nil {
		return nil, err
	}
	if err := d.disk.keepReserve(); err != nil {
		return nil, err
	}
	if d.events, err = openDatabase(filepath.Join(path, "events"), true, d.disk, log); err != nil {
		return nil, err
	}
	if d.events.commits, err = openCommitCounter(filepath.Join(path, "COMMITS"), d.events.db); err != nil {
		return nil, err
	}
	if d.history, err = d.openHistory(); err != nil {
		return nil, err
	}
	return d, nil
}

// openHistory starts afresh after damage, since nothing learned is in there.
func (d *Dir) openHistory() (*database, error) {
	path := filepath.Join(d.path, "decisions")
	history, err := openDatabase(path, false, d.disk, d.log)
	found, damaged := errors.AsType[*damage](err)
	if !damaged {
		return history, err
	}
	aside := path + damagedSuffix
	if err := errors.Join(os.RemoveAll(aside), os.Rename(path, aside)); err != nil {
		return nil, fmt.Errorf("set the damaged history of decisions aside: %w", err)
	}
	d.log.Error("the history of decisions was damaged and starts afresh; nothing learned is lost", "cause", found.cause, "moved_to", aside)
	return openDatabase(path, false, d.disk, d.log)
}

// checkFormat runs before Badger, which would rewrite files that a newer
// version needs.
func checkFormat(dir string) error {
	path := filepath.Join(dir, "FORMAT")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if len(text) == 0 {
		return os.WriteFile(path, []byte(strconv.Itoa(format)+"\n"), 0o600)
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil || found < 1:
		return fmt.Errorf("%s holds no format version; restore it from a backup, or choose another folder with --data", path)
	case found > format:
		return fmt.Errorf("the store in %s has format %d, and this sidecar reads up to %d; upgrade the sidecar", dir, found, format)
	}
	return nil
}

// Events returns the store whose writes are on disk when they return.
func (d *Dir) Events() KV { return d.events }

// History returns the store that may lose its last writes in a power cut.
func (d *Dir) History() KV { return d.history }

// Err returns why events cannot be written, or why erased text is still on disk.
func (d *Dir) Err() error {
	err := d.events.writable()
	for _, db := range []*database{d.events, d.history} {
		if failure := db.unerased.Load(); err == nil && failure != nil {
			err = *failure
		}
	}
	return err
}

// Run looks for damage that Open had no time for. Until ctx ends, it then takes
// erased and expired data out of the files.
func (d *Dir) Run(ctx context.Context) {
	if !d.events.checked && d.events.verify() != nil {
		d.log.Error("outcomes are refused from now on, and beliefs may lack some", "error", d.Err())
	}
	for erasing, reclaiming := time.Tick(5*time.Second), time.Tick(time.Minute); ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-erasing:
			err = d.erase(ctx)
		case <-reclaiming:
			err = errors.Join(d.history.deleteExpired(), d.history.reclaim(), d.events.reclaim(), d.disk.keepReserve())
		}
		if err != nil && ctx.Err() == nil {
			d.log.Warn("upkeep of the data folder failed and will be tried again", "error", err)
		}
	}
}

func (d *Dir) erase(ctx context.Context) (err error) {
	if d.history.stale.isDueBy(time.Now().Unix()) {
		err = os.RemoveAll(d.history.dir + damagedSuffix) // it may hold the same text
	}
	return errors.Join(err, d.events.erase(ctx), d.history.erase(ctx))
}

// eraseIfSmall does not leave for the next start what takes only a moment.
func (d *database) eraseIfSmall() {
	size := int64(0)
	for _, file := range filesIn(d.dir, ".sst") {
		size += file.Size()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if d.nextRewrite = (time.Time{}); size < smallBytes {
		_ = d.erase(ctx) // it stays due
	}
}

// Close closes the folder. Nothing may use it any more.
func (d *Dir) Close() error {
	var err error
	for _, open := range []*database{d.history, d.events} {
		// With no space to flush, the next start recovers as it does from a crash.
		if open != nil && d.disk.has(spaceToFlush) == nil {
			if d.history != nil { // or Open has failed
				open.eraseIfSmall()
			}
			err = errors.Join(err, open.db.Close())
		}
	}
	if d.events != nil && d.events.commits != nil {
		err = errors.Join(err, d.events.commits.file.Close())
	}
	return errors.Join(err, d.lock.Unlock())
}
