package encoder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// cached spares a second call when a request is asked about again.
	cached = 256
	// failurePause is how long an endpoint that failed is left alone.
	failurePause = 10 * time.Second
)

// Live encodes texts for requests that can wait only a moment. A call that takes
// longer goes on in the background, since Ollama stops loading a model when its
// client hangs up, and no other starts until it ends. It is safe for concurrent use.
type Live struct {
	encoder Encoder
	wait    time.Duration
	log     *slog.Logger
	cache   *lru.Cache[[sha256.Size]byte, Vector]

	mu      sync.Mutex
	overdue int
	retryAt time.Time
	err     error
}

// NewLive does not call the endpoint.
func NewLive(settings Settings, wait time.Duration, log *slog.Logger) *Live {
	cache, _ := lru.New[[sha256.Size]byte, Vector](cached) // it fails only for a size of 0
	return &Live{encoder: settings.Encoder(), wait: wait, log: log, cache: cache}
}

// Forget drops the vectors that are cached. l may be nil.
func (l *Live) Forget() {
	if l != nil {
		l.cache.Purge()
	}
}

// Name identifies the vector space.
func (l *Live) Name() string { return l.encoder.Name() }

// Err says why the latest text got no vector. It is nil once one arrives in time.
func (l *Live) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Vector returns nil if the endpoint gives none in time. Callers share the result.
func (l *Live) Vector(ctx context.Context, text string) Vector {
	if builtin, ok := l.encoder.(NGrams); ok {
		return builtin.Vector(text)
	}
	key := sha256.Sum256([]byte(text))
	if v, ok := l.cache.Get(key); ok || l.paused() {
		return v
	}
	done := make(chan struct{})
	go l.fetch(context.WithoutCancel(ctx), text, done)
	select {
	case <-done:
	case <-ctx.Done():
	}
	v, _ := l.cache.Get(key)
	return v
}

func (l *Live) paused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.overdue > 0 || time.Now().Before(l.retryAt)
}

// fetch caches a text's vector. It closes done when it has, has failed, or is overdue.
func (l *Live) fetch(ctx context.Context, text string, done chan struct{}) {
	release := sync.OnceFunc(func() { close(done) })
	defer release()
	late := time.AfterFunc(l.wait, func() {
		l.update(+1, fmt.Errorf("the endpoint took more than %v, as it may while it loads its model", l.wait))
		release()
	})
	vectors, err := l.encoder.Encode(ctx, text)
	if err == nil {
		l.cache.Add(sha256.Sum256([]byte(text)), vectors[0])
	} else {
		l.mu.Lock()
		l.retryAt = time.Now().Add(failurePause)
		l.mu.Unlock()
	}
	if late.Stop() {
		l.update(0, err)
	} else {
		<-done // once it has been counted as overdue
		l.update(-1, cmp.Or(err, l.Err()))
	}
}

func (l *Live) update(overdue int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && l.err == nil {
		l.log.Warn("going on without embeddings", "error", err)
	}
	l.overdue, l.err = l.overdue+overdue, err
}
