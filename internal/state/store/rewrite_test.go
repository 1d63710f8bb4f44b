package store

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/testkit"
)

func TestErasedAndExpiredValuesLeaveTheFiles(t *testing.T) {
	path := t.TempDir()
	d := mustOpen(t, path)
	value := func(word string, times int) []byte { return bytes.Repeat([]byte(word), times) }
	for _, db := range []*database{d.events, d.history} {
		must(t, db.Write([]Change{{Key: "in a table", Value: value("private", 1)}, {Key: "in a value log", Value: value("private", 999)}}))
		must(t, db.Write([]Change{{Key: "kept", Value: value("public", 999)}, {Key: "empty", Value: []byte{}}, {Key: "later", Value: []byte("x"), TTL: time.Hour}}))
	}
	must(t, d.Close())
	d = mustOpen(t, path)
	defer d.Close()
	for _, db := range []*database{d.events, d.history} {
		if must(t, db.erase(t.Context())); !db.nextRewrite.IsZero() {
			t.Error("a database with nothing to erase was rewritten")
		}
	}
	must(t, d.events.Write([]Change{{Key: "in the log", Value: value("private", 1)}}))
	must(t, d.events.Write([]Change{{Key: "in a table", Erase: true}, {Key: "in a value log", Erase: true}, {Key: "in the log", Erase: true}}))
	must(t, d.history.Write([]Change{{Key: "in a table", Value: value("private", 1), TTL: 1}, {Key: "in a value log", Value: value("private", 999), TTL: 1}}))
	if len(testkit.FilesWith(t, path, "private")) < 6 {
		t.Fatal("the search does not find what is there")
	}

	for _, db := range []*database{d.events, d.history} {
		must(t, db.erase(t.Context()))
		kept, _ := db.Get("kept")
		if empty, _ := db.Get("empty"); !bytes.Equal(kept, value("public", 999)) || empty == nil {
			t.Errorf("what was live is now %q and %q", kept, empty)
		}
		if hour := time.Now().Add(time.Hour).Unix(); db.stale.isDueBy(hour-600) || !db.stale.isDueBy(hour) {
			t.Errorf("the next rewrite is due at %d; want it at %d, when a value expires", db.stale.due, hour)
		}
	}
	if files := testkit.FilesWith(t, path, "private"); len(files) > 0 {
		t.Errorf("it is still in %v", files)
	}
}

func TestAnErasureOutlivesACrashAndIsDoneAtAStop(t *testing.T) {
	path := t.TempDir()
	d := mustOpen(t, path)
	must(t, d.events.Write([]Change{{Key: "k", Value: []byte("private")}}))
	must(t, d.events.Write([]Change{{Key: "k", Erase: true}}))
	d.events.stale.due = never // as if it had no time
	must(t, d.Close())
	if len(testkit.FilesWith(t, path, "private")) == 0 {
		t.Fatal("nothing was left to erase")
	}
	must(t, mustOpen(t, path).Close())
	if files := testkit.FilesWith(t, path, "private"); len(files) > 0 {
		t.Errorf("it is still in %v", files)
	}
}

func TestNoWriteIsLostInARewrite(t *testing.T) {
	path := t.TempDir()
	d := mustOpen(t, path)
	ctx, stop := context.WithCancel(t.Context())
	var writers errgroup.Group
	var written [3]int
	for w := range written {
		writers.Go(func() error {
			for n := &written[w]; ctx.Err() == nil; *n++ {
				err := d.events.Write([]Change{{Key: fmt.Sprint(w, "/", *n), Value: []byte("v")}, {Key: fmt.Sprint(w, "/", *n-1), Erase: true}})
				if err != nil {
					return err
				}
				found := 0
				err = d.events.Scan(Range{Prefix: fmt.Sprint(w, "/")}, func(key string, _ []byte) error {
					value, err := d.events.Get(key)
					found += len(value)
					return err
				})
				if found != 1 || err != nil {
					return fmt.Errorf("after %d writes there are %d keys, want 1: %w", *n, found, err)
				}
				time.Sleep(2 * time.Millisecond)
			}
			return nil
		})
	}
	for range 3 {
		_, err := d.events.rewrite(ctx)
		must(t, err)
	}
	stop()
	must(t, writers.Wait())
	must(t, d.Close())
	d = mustOpen(t, path)
	defer d.Close()
	for w, n := range written {
		if value, _ := d.events.Get(fmt.Sprint(w, "/", n-1)); value == nil {
			t.Errorf("the last of %d writes is lost", n)
		}
	}
}

func TestARewriteThatWasCutShortLeavesOneWholeDatabase(t *testing.T) {
	for _, folders := range []string{"events events.new", "events.new events.old", "events events.old"} {
		path := t.TempDir()
		d := mustOpen(t, path)
		must(t, d.events.Write([]Change{{Key: "k", Value: []byte("v")}}))
		must(t, d.Close())
		whole, other, _ := strings.Cut(folders, " ")
		if whole != "events" {
			must(t, os.Rename(filepath.Join(path, "events"), filepath.Join(path, whole)))
		}
		must(t, os.Mkdir(filepath.Join(path, other), 0o700))
		d = mustOpen(t, path)
		left, _ := filepath.Glob(filepath.Join(path, "events.*"))
		if value, err := d.events.Get("k"); string(value) != "v" || len(left) > 0 {
			t.Errorf("from %s: got %q, %v, and %v are left", folders, value, err, left)
		}
		must(t, d.Close())
	}
}

// BenchmarkRewrite reports how fast decisions are copied, and how long a read may wait.
func BenchmarkRewrite(b *testing.B) {
	d, err := Open(b.TempDir(), quiet)
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close()
	const batches, keys = 200, 500
	for i := range batches {
		changes := make([]Change, keys)
		for k := range changes {
			changes[k] = Change{Key: fmt.Sprintf("d/%09d", i*keys+k), Value: make([]byte, 1000)}
		}
		_ = d.history.Write(changes)
	}
	b.SetBytes(batches * keys * 1000)
	var longest time.Duration
	for b.Loop() {
		done := make(chan error, 1)
		go func() { _, err := d.history.rewrite(b.Context()); done <- err }()
		for ; len(done) == 0; time.Sleep(time.Millisecond) {
			start := time.Now()
			_, _ = d.history.Get("d/0")
			longest = max(longest, time.Since(start))
		}
		if err := <-done; err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(longest.Milliseconds()), "ms-waited")
}
