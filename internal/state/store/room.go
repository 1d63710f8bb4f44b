package store

import (
	"fmt"

	"github.com/shirou/gopsutil/v4/disk"
)

// Badger maps its files, so a write to a full disk would kill the process with
// SIGBUS. These are the bytes that must be free.
const (
	// roomToWrite leaves enough for the compactions that a write can set off.
	roomToWrite = 128 << 20
	// roomToFlush is for opening and closing, which turn memtables into tables.
	roomToFlush = 32 << 20
)

func (d *Dir) room() error { return d.has(roomToWrite) }

// has asks anew each time, since another program can fill a disk in an instant.
func (d *Dir) has(bytes uint64) error {
	if usage, err := disk.Usage(d.path); err == nil && usage.Free < bytes {
		return fmt.Errorf("the disk of %s has %d MiB free, and the store needs %d; free some space", d.path, usage.Free>>20, roomToWrite>>20)
	}
	return nil
}
