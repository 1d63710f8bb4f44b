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
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/disk"
)

const (
	// format is the version of everything in a data folder.
	format = 1
	// leastFree is the space below which writes are refused. Badger maps its
	// files, so a write to a full disk would kill the process with SIGBUS.
	leastFree = 128 << 20
)

// Dir is an open data folder.
type Dir struct {
	path            string
	log             *slog.Logger
	lock            *flock.Flock
	events, history *database

	mu       sync.Mutex
	measured time.Time
	full     error
}

// Open opens a data folder, and makes it if it is missing. One process can have
// it open at a time.
func Open(path string, log *slog.Logger) (_ *Dir, err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w; choose another with --data", err)
	}
	d := &Dir{path: path, log: log, lock: flock.New(filepath.Join(path, "LOCK"))}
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
	if err := checkFormat(path); err != nil {
		return nil, err
	}
	if d.events, err = openDatabase(filepath.Join(path, "events"), true, d.Room, log); err != nil {
		return nil, err
	}
	if d.history, err = openDatabase(filepath.Join(path, "decisions"), false, d.Room, log); err != nil {
		return nil, err
	}
	return d, nil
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

// Room returns an error while the disk is too full for writes.
func (d *Dir) Room() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.measured) > 100*time.Millisecond {
		d.measured, d.full = time.Now(), nil
		if usage, err := disk.Usage(d.path); err == nil && usage.Free < leastFree {
			d.full = fmt.Errorf("the disk has %d MiB free, and the store needs %d; free some space", usage.Free>>20, leastFree>>20)
		}
	}
	return d.full
}

// Run gives the space of expired data back until ctx ends.
func (d *Dir) Run(ctx context.Context) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if err := errors.Join(d.events.collect(), d.history.collect()); err != nil {
				d.log.Warn("could not reclaim disk space", "error", err)
			}
		}
	}
}

// Close closes the folder. Nothing may use it any more.
func (d *Dir) Close() error {
	var err error
	for _, open := range []*database{d.history, d.events} {
		if open != nil {
			err = errors.Join(err, open.db.Close())
		}
	}
	return errors.Join(err, d.lock.Unlock())
}
