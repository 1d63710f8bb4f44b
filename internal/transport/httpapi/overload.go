package httpapi

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
	lru "github.com/hashicorp/golang-lru/v2"

	"cadmas/internal/contract"
)

// Together these bound the memory that callers can tie up.
const (
	maxConnections = 4096
	// maxWrites holds for each route, so that outcomes that wait for a slow disk
	// or a judge leave room for handoffs. maxReads holds for all reads together.
	maxWrites    = 512
	maxReads     = 256
	maxTransfers = 2
	// A body can have smallBody bytes for free. Beyond that, all share bodyBudget.
	smallBody  = 16 << 10
	bodyBudget = 32 << 20
)

// connections makes room for a new connection by closing the one that has gone
// longest without a request, so that idle and slow callers shut nobody out.
type connections struct {
	open *lru.Cache[net.Conn, struct{}]
}

func newConnections(limit int) connections {
	open, _ := lru.NewWithEvict(limit, func(conn net.Conn, _ struct{}) { // fails only for a limit below 1
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn() // or Close would wait to say goodbye
		}
		conn.Close()
	})
	return connections{open}
}

func (c connections) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.open.Add(conn, struct{}{})
	case http.StateActive:
		c.open.Get(conn)
	case http.StateClosed:
		c.open.Remove(conn)
	}
}

// inFlight counts the requests that are under way.
type inFlight struct {
	limit int64
	used  atomic.Int64
}

// enter must be followed by leave, unless it refuses.
func (f *inFlight) enter() error {
	if f.used.Add(1) > f.limit {
		f.leave()
		return contract.Overloaded.Errorf("%d such requests are under way, which is the limit; try again shortly", f.limit)
	}
	return nil
}

func (f *inFlight) leave() { f.used.Add(-1) }

// atMost refuses a request while the limit of others is under way.
func atMost(limit int64) gin.HandlerFunc {
	r := &inFlight{limit: limit}
	return func(c *gin.Context) {
		if err := r.enter(); err != nil {
			fail(c, err)
			return
		}
		defer r.leave()
		c.Next()
	}
}

// bounded limits reads and the bodies of writes. The writes themselves are
// counted once their bodies are in, so that a slow sender takes up no room.
func bounded() gin.HandlerFunc {
	reads, budget := atMost(maxReads), new(atomic.Int64)
	return func(c *gin.Context) {
		switch length := c.Request.ContentLength; {
		case c.Request.Method == http.MethodGet:
			_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(stallTimeout)) // if it fails, so does the write
			reads(c)
		case length < 0 || length > smallBody:
			body := &meteredBody{ReadCloser: c.Request.Body, budget: budget, charged: -smallBody}
			defer func() { budget.Add(-max(body.charged, 0)) }()
			c.Request.Body = body
			c.Next()
			c.Request.Body = body.ReadCloser // the server looks at it to see what is unread
		}
	}
}

// meteredBody charges a shared budget for its bytes as they arrive.
type meteredBody struct {
	io.ReadCloser
	budget  *atomic.Int64
	charged int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.charged += int64(n); b.charged > 0 && b.budget.Add(min(b.charged, int64(n))) > bodyBudget {
		return n, contract.Overloaded.Errorf("%d MiB of large requests are under way, which is the limit; try again shortly", bodyBudget>>20)
	}
	return n, err
}
