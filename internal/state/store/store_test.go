package store

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var quiet = slog.New(slog.DiscardHandler)

func mustOpen(t *testing.T, path string) *Dir {
	t.Helper()
	d, err := Open(path, quiet)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryKVKeepsTheContract(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	for name, kv := range map[string]KV{"badger": d.Events(), "memory": Memory()} {
		t.Run(name, func(t *testing.T) {
			for _, key := range []string{"a", "b/1", "b/2", "b/3", "b/4", "b/客", "c"} {
				must(t, kv.Write([]Change{{Key: key, Value: []byte(key[len(key)-1:])}}))
			}
			must(t, kv.Write([]Change{{Key: "b/4"}, {Key: "empty", Value: []byte{}}}))
			for key, present := range map[string]bool{"b/4": false, "b/1": true, "empty": true} {
				if value, err := kv.Get(key); err != nil || (value != nil) != present {
					t.Errorf("Get(%s) = %q, %v", key, value, err)
				}
			}
			for want, r := range map[string]Range{
				"b/1 b/2 b/3": {Prefix: "b/"},
				"b/客 b/3 b/2": {Prefix: "b/", Reverse: true},
				"b/3 b/客":     {Prefix: "b/", Past: "b/2"},
				"b/1":         {Prefix: "b/", Past: "b/2", Reverse: true},
			} {
				var keys []string
				must(t, kv.Scan(r, func(key string, _ []byte) error {
					if keys = append(keys, key); len(keys) == 3 {
						return Stop
					}
					return nil
				}))
				if got := strings.Join(keys, " "); got != want {
					t.Errorf("%+v: got %s, want %s", r, got, want)
				}
			}
		})
	}
}

func TestMemoryKeepsManyKeysInOrder(t *testing.T) {
	kv := Memory()
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(5000) {
		must(t, kv.Write([]Change{{Key: fmt.Sprintf("%04d", n), Value: []byte{}}}))
	}
	next := 3000
	must(t, kv.Scan(Range{Prefix: "3"}, func(key string, _ []byte) error {
		if next++; key != fmt.Sprint(next-1) {
			return fmt.Errorf("got %s, want %d", key, next-1)
		}
		return nil
	}))
	if next != 4000 {
		t.Errorf("the scan ended before %d", next)
	}
}

func TestOnlyEventsAreSynced(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	if !d.events.db.Opts().SyncWrites || d.history.db.Opts().SyncWrites {
		t.Error("events must sync every write, and decisions none")
	}
}

func TestASecondSidecarIsRefused(t *testing.T) {
	path := t.TempDir()
	defer mustOpen(t, path).Close()
	if _, err := Open(path, quiet); err == nil || !strings.Contains(err.Error(), "another sidecar") {
		t.Errorf("got %v", err)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	path := t.TempDir()
	must(t, os.WriteFile(filepath.Join(path, "FORMAT"), []byte("2\n"), 0o600))
	if _, err := Open(path, quiet); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(path, "events")); err == nil {
		t.Error("the folder was written to")
	}
}

func TestEmptyLogsFromACrashDoNotStopTheStart(t *testing.T) {
	path := t.TempDir()
	d := mustOpen(t, path)
	must(t, d.Events().Write([]Change{{Key: "k", Value: []byte("v")}}))
	must(t, d.Close())
	for _, name := range []string{"00009.mem", "000009.vlog"} {
		must(t, os.WriteFile(filepath.Join(path, "events", name), nil, 0o600))
	}
	d = mustOpen(t, path)
	defer d.Close()
	if value, err := d.Events().Get("k"); string(value) != "v" {
		t.Errorf("got %q, %v", value, err)
	}
}
