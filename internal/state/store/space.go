package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/disk"
)

// Badger maps its files, so a write to a full disk would kill the process with
// SIGBUS. These are the bytes that must be free.
const (
	// spaceToWrite leaves enough for the compactions that a write can set off.
	spaceToWrite = 128 << 20
	// spaceToFlush is for opening and closing, which turn memtables into tables.
	spaceToFlush = 32 << 20
	// spaceForUrgent covers the pages that one urgent write touches.
	spaceForUrgent = 256 << 10
)

const (
	// maxUrgentBytes is the size of the largest write that can be urgent.
	maxUrgentBytes = 64 << 10
	// reserveBytes is the size of the file that is deleted to make space for
	// urgent writes, once another program has filled the disk to the last byte.
	reserveBytes = 1 << 20
)

// volume is the disk of the data folder at this path.
type volume string

// has asks anew each time, since another program can fill a disk in an instant.
func (v volume) has(bytes uint64) error {
	if usage, err := disk.Usage(string(v)); err == nil && usage.Free < bytes {
		return fmt.Errorf("the disk of %s has %d MiB free, and the store needs %d; free some space", v, usage.Free>>20, spaceToWrite>>20)
	}
	return nil
}

// admit returns an error if the disk is too full for a write.
func (v volume) admit(changes []Change) error {
	size, urgent := 0, false
	for _, c := range changes {
		size, urgent = size+c.size(), urgent || c.Urgent
	}
	if !urgent || size > maxUrgentBytes {
		return v.has(spaceToWrite)
	}
	if v.has(spaceForUrgent) != nil {
		_ = os.Remove(v.reservePath()) // an earlier write may have used it
	}
	return v.has(spaceForUrgent)
}

// keepReserve writes the reserve file if it is missing and the disk has space.
func (v volume) keepReserve() error {
	info, err := os.Stat(v.reservePath())
	whole, full := err == nil && info.Size() == reserveBytes, v.has(spaceToFlush) != nil
	if whole || full {
		return nil //nolint:nilerr // a full disk is reported by the writes that it refuses
	}
	filler := make([]byte, reserveBytes)
	rand.Read(filler) // some file systems store zeros in no space
	return os.WriteFile(v.reservePath(), filler, 0o600)
}

func (v volume) reservePath() string { return filepath.Join(string(v), "RESERVE") }
