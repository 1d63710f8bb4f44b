package httpapi

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"cadmas/internal/contract"
)

const (
	// shedAbove is the number of connections below which no long queue can form.
	shedAbove = 256
	// maxRunQueueWait is the longest that requests may wait to be run.
	maxRunQueueWait = 200 * time.Millisecond
)

// connectionsKey finds the server's connections in a request's context.
type connectionsKey struct{}

// shed refuses requests while there is more work than processor. They then pile
// up in Go's run queue, where no counter sees them, so each request of many
// goes to the back of that queue and times the way to its front. After a long
// wait, all are refused unread for as long again, which drains the backlog.
func shed() gin.HandlerFunc {
	var until atomic.Int64
	epoch := time.Now()
	return func(c *gin.Context) {
		if all, ok := c.Request.Context().Value(connectionsKey{}).(connections); !ok || all.open.Len() <= shedAbove {
			return
		}
		if joined := time.Since(epoch); int64(joined) >= until.Load() {
			runtime.Gosched()
			waited := time.Since(epoch) - joined
			if waited <= maxRunQueueWait {
				return
			}
			until.Store(int64(joined + 2*waited))
		}
		fail(c, contract.Overloaded.Errorf("requests wait more than %v for a processor; try again shortly", maxRunQueueWait))
	}
}
