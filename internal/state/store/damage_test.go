package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// valueOf is at times large enough for the value log.
func valueOf(n int) []byte { return bytes.Repeat(fmt.Append(nil, n), 1+n%2*3000) }

// crashed returns a folder as a crash leaves it: with values in a table, in the
// write-ahead log and in value logs.
func crashed(t *testing.T, values int) string {
	path, copied := t.TempDir(), t.TempDir()
	for half := range 2 {
		d := mustOpen(t, path)
		for n := half * values / 2; n < (half+1)*values/2; n++ {
			change := []Change{{Key: fmt.Sprintf("k%04d", n), Value: valueOf(n)}}
			must(t, d.Events().Write(change))
			must(t, d.History().Write(change))
		}
		if half == 1 {
			copyTrimmed(t, path, copied)
		}
		must(t, d.Close())
	}
	return copied
}

// copyTrimmed leaves out the zeros with which Badger pads a log to many megabytes.
func copyTrimmed(t *testing.T, from, to string) {
	must(t, filepath.WalkDir(from, func(path string, entry os.DirEntry, err error) error {
		must(t, err)
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o700)
		}
		file, err := os.Open(path)
		must(t, err)
		defer file.Close()
		data := make([]byte, 1<<20)
		n, _ := file.Read(data) // an empty file gives EOF
		return os.WriteFile(target, data[:n], 0o600)
	}))
}

var harms = map[string]func(path string, used []byte) error{
	"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
	"emptied":   func(path string, _ []byte) error { return os.Truncate(path, 0) },
	"cut short": func(path string, used []byte) error { return os.Truncate(path, int64(len(used)/2)) },
	"altered": func(path string, used []byte) error {
		used[len(used)/3] ^= 0x10
		return os.WriteFile(path, used, 0o600)
	},
}

func harm(t *testing.T, pattern, how string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	data, err := os.ReadFile(paths[0])
	must(t, err)
	must(t, harms[how](paths[0], bytes.TrimRight(data, "\x00")))
}

// readAll returns the first error, or how many values are right.
func readAll(path string) (right int, err error) {
	d, err := Open(path, quiet)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	err = d.Events().Scan(Range{}, func(_ string, value []byte) error {
		if bytes.Equal(value, valueOf(right)) {
			right++
		}
		return nil
	})
	return right, err
}

func TestDamageToEventsIsNeverSilent(t *testing.T) {
	const values = 40
	whole := crashed(t, values)
	for _, file := range []string{"*.sst", "*.mem", "*.vlog", "MANIFEST"} {
		for how := range harms {
			path := t.TempDir()
			copyTrimmed(t, whole, path)
			harm(t, filepath.Join(path, "events", file), how)
			if right, err := readAll(path); err == nil || !strings.Contains(err.Error(), "is damaged") {
				t.Errorf("%s %s: got %d of %d values, and %v", file, how, right, values, err)
			}
		}
	}
	if right, err := readAll(whole); right != values || err != nil {
		t.Errorf("without damage: got %d of %d values, and %v", right, values, err)
	}
}

func TestAManifestCutAtAnyByteIsRefusedAndNoTableIsDeleted(t *testing.T) {
	path := crashed(t, 40)
	manifest := filepath.Join(path, "events", "MANIFEST")
	whole, err := os.ReadFile(manifest)
	must(t, err)
	for size := range whole {
		must(t, os.WriteFile(manifest, whole[:size], 0o600))
		if right, err := readAll(path); err == nil || !strings.Contains(err.Error(), "MANIFEST") {
			t.Fatalf("cut to %d bytes: got %d values, and %v", size, right, err)
		}
	}
	must(t, os.WriteFile(manifest, whole, 0o600))
	if right, err := readAll(path); right != 40 || err != nil {
		t.Errorf("with the manifest restored: got %d values, and %v", right, err)
	}
}

func TestTablesThatACrashLeftUnlistedAreNoDamage(t *testing.T) {
	before, after := crashed(t, 40), t.TempDir()
	copyTrimmed(t, before, after)
	must(t, mustOpen(t, after).Close()) // which flushes the write-ahead log
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(after, "events", name))
		must(t, err)
		return data
	}
	flushed := read("000002.sst")
	for name, table := range map[string][]byte{
		"a flush that was not yet listed": flushed,
		"a flush that was half written":   flushed[:len(flushed)/2],
		"a flush that had just begun":     {},
		"a compaction's table":            read("000001.sst"),
	} {
		path := t.TempDir()
		copyTrimmed(t, before, path)
		must(t, os.WriteFile(filepath.Join(path, "events", "000002.sst"), table, 0o600))
		if right, err := readAll(path); right != 40 || err != nil {
			t.Errorf("%s: got %d values, and %v", name, right, err)
		}
	}
}

func TestWhatIsLeftAfterDamageCanBeAccepted(t *testing.T) {
	path := crashed(t, 40)
	harm(t, filepath.Join(path, "events", "*.mem"), "cut short")
	_, err := readAll(path)
	count := filepath.Join(path, "COMMITS")
	if err == nil || !strings.Contains(err.Error(), "delete "+count) {
		t.Fatalf("got %v", err)
	}
	must(t, os.Remove(count))
	if right, err := readAll(path); right < 20 || err != nil {
		t.Errorf("got %d values, and %v", right, err)
	}
}

func TestDamageThatIsFoundLateStopsWrites(t *testing.T) {
	path := crashed(t, 400)
	d := mustOpen(t, path)
	defer d.Close()
	tables, _ := filepath.Glob(filepath.Join(path, "events", "*1.sst"))
	table, err := os.OpenFile(tables[0], os.O_WRONLY, 0)
	must(t, err)
	defer table.Close()
	_, err = table.WriteAt([]byte("rot"), 100)
	must(t, err)
	d.events.checked = false
	if d.events.verify() == nil || d.Err() == nil || d.Events().Write([]Change{{Key: "k", Value: []byte("v")}}) == nil {
		t.Error("the damage went unnoticed")
	}
}

func TestDamagedDecisionsAreSetAside(t *testing.T) {
	for file, how := range map[string]string{"*.sst": "cut short", "KEYREGISTRY": "emptied"} {
		path := crashed(t, 4)
		harm(t, filepath.Join(path, "decisions", file), how)
		right, err := readAll(path)
		if _, kept := os.Stat(filepath.Join(path, "decisions.damaged")); right != 4 || err != nil || kept != nil {
			t.Errorf("%s: got %d values, %v and %v", file, right, err, kept)
		}
	}
}
