package store

import (
	"os"
	"testing"

	"cadmas/internal/testkit"
)

func TestOnlySmallUrgentWritesPassOnAFullDisk(t *testing.T) {
	path := testkit.SmallDisk(t)
	d := mustOpen(t, path)
	var fillers []string
	for _, spare := range []int64{100 << 20, 0} {
		fillers = append(fillers, testkit.FillDisk(t, path, spare))
		if d.Events().Write([]Change{{Key: "ordinary", Value: []byte("v")}}) == nil {
			t.Errorf("an ordinary write passed with %d bytes free", spare)
		}
		if d.Events().Write([]Change{{Key: "large", Value: make([]byte, maxUrgentBytes), Urgent: true}}) == nil {
			t.Errorf("a large write passed with %d bytes free", spare)
		}
		for range 20 {
			must(t, d.Events().Write([]Change{{Key: "clock", Value: []byte("v")}, {Key: "brake", Value: make([]byte, 5000), Urgent: true}}))
		}
	}
	must(t, d.Close())
	for _, filler := range fillers {
		must(t, os.Remove(filler))
	}
	copied := t.TempDir() // Close left Badger open, for want of space to flush
	copyTrimmed(t, path, copied)
	d = mustOpen(t, copied)
	defer d.Close()
	if value, err := d.Events().Get("brake"); len(value) != 5000 {
		t.Errorf("got %d bytes, and %v", len(value), err)
	}
	if _, err := os.Stat(d.disk.reservePath()); err != nil {
		t.Errorf("the reserve did not come back: %v", err)
	}
}
