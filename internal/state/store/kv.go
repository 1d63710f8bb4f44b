// Package store keeps ordered keys and values, in Badger or in memory. It knows
// nothing of what they mean.
package store

import (
	"errors"
	"time"
)

// KV is an ordered key-value store that is safe for concurrent use.
type KV interface {
	// Get returns nil, and no error, if the key is absent.
	Get(key string) ([]byte, error)
	// Scan visits a range as it stood at one moment. A value is valid only
	// during its visit. The first error ends the scan and, unless it is Stop,
	// is returned.
	Scan(r Range, visit func(key string, value []byte) error) error
	// Write makes all of the changes or none. Keep them under about 1 MiB, not
	// counting values over 2 KiB.
	Write(changes []Change) error
}

// Stop ends a scan without an error.
var Stop = errors.New("stop the scan") //nolint:revive,staticcheck // a signal like fs.SkipAll, not a failure

// Range is the keys with a prefix, optionally only those past one key.
type Range struct {
	Prefix string
	// Past is left out, with every key that the scan would reach before it.
	Past    string
	Reverse bool
}

// Change sets a key, or deletes it if Value is nil.
type Change struct {
	Key   string
	Value []byte
	// TTL, if set, lets the store drop the key after that long, as if with Erase.
	TTL time.Duration
	// Erase has the key's earlier values taken out of the store's files, which
	// costs a copy of all that they hold. docs/guides/privacy.md says how soon.
	Erase bool
	// Urgent lets the whole write through on a disk that is too full for others,
	// if it is under 64 KiB. It is for an operator's rare commands.
	Urgent bool
}
