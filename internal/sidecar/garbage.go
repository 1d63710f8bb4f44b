package sidecar

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// leastGarbage is how many bytes of garbage may pile up, however little there is to scan.
const leastGarbage = 48 << 20

// paceCollector lets garbage grow only as large as what the collector must scan,
// unless GOGC is set. Go would let it grow as large as the live heap, which is
// mostly Badger's buffers, and those cost a collection nothing. Under sustained
// load this saves about a third of the process's own memory.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	for tick := time.Tick(time.Second / 4); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			metrics.Read(heap)
			debug.SetGCPercent(gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
		}
	}
}

func gcPercent(live, scanned uint64) int {
	return int(min(100*max(scanned, leastGarbage)/max(live, 1), 100))
}
