package route

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/google/uuid"
)

// decisionIDs makes UUIDs of version 7 from the service's clock, so that a search
// by time is a range of ids.
type decisionIDs struct {
	mu sync.Mutex
	// last is 48 bits of milliseconds, and 12 that count within one.
	last uint64
}

// next returns an id that sorts after every earlier one.
func (g *decisionIDs) next(now time.Time) string {
	g.mu.Lock()
	g.last = max(g.last+1, uint64(max(now.UnixMilli(), 0))<<12|uint64(now.Nanosecond()%1e6)>>8)
	tick := g.last
	g.mu.Unlock()
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], tick>>12<<16|7<<12|tick&0xfff)
	binary.BigEndian.PutUint64(id[8:], 1<<63|rand.Uint64()>>2)
	return id.String()
}
