package sidecar

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// leastGarbage is how many bytes of garbage may pile up, however little there is to scan.
	leastGarbage = 48 << 20
	// A sidecar that allocates less than restBytes in restTime is at rest.
	restBytes = 8 << 20
	restTime  = 5 * time.Second
	// releasesAtRest is more than one, as Badger lets go of its buffers one by one.
	releasesAtRest = 4
)

// paceCollector keeps the heap small, unless GOGC is set.
//
// Garbage may grow only as large as what the collector must scan. Go would let it
// grow as large as the live heap, which is mostly Badger's buffers, and those cost
// a collection nothing. Under sustained load this saves about a third of the memory.
//
// At rest, what a start, a refold or a burst has left is returned to the system.
// Go would hold on to it until the next burst.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	var atLastLook, atLastRelease uint64
	releases := 0
	pace, look := time.Tick(time.Second/4), time.Tick(restTime)
	for {
		select {
		case <-ctx.Done():
			return
		case <-pace:
			debug.SetGCPercent(gcPercent(readMetric("/gc/heap/live:bytes"), readMetric("/gc/scan/heap:bytes")))
		case <-look:
			allocated := readMetric("/gc/heap/allocs:bytes")
			if allocated-atLastRelease > leastGarbage {
				releases = releasesAtRest
			}
			if allocated-atLastLook < restBytes && releases > 0 {
				debug.FreeOSMemory()
				atLastRelease, releases = allocated, releases-1
			}
			atLastLook = allocated
		}
	}
}

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func gcPercent(live, scanned uint64) int {
	return int(min(100*max(scanned, leastGarbage)/max(live, 1), 100))
}
