package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gin-gonic/gin"
)

// peerCommand runs the servers that the sidecar is compared with, in a process
// of their own as the sidecar is.
const peerCommand = "peer"

const (
	echo       = "/echo"
	syncedEcho = "/synced"
	spanCount  = "/spans"
)

func servePeer(ctx context.Context, dir string) error {
	file, err := os.Create(filepath.Join(dir, "echo.log"))
	if err != nil {
		return err
	}
	defer file.Close()
	log, spans := &groupLog{file: file}, new(atomic.Int64)

	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.POST(echo, func(c *gin.Context) {
		var body map[string]any
		if c.BindJSON(&body) == nil {
			c.JSON(http.StatusOK, body)
		}
	})
	r.POST(syncedEcho, func(c *gin.Context) {
		var body json.RawMessage
		if c.BindJSON(&body) != nil {
			return
		}
		if err := log.append(body); err != nil {
			c.String(http.StatusInternalServerError, "%v", err)
		} else {
			c.JSON(http.StatusOK, body)
		}
	})
	// An OTLP collector that only counts, as a real one would run on other cores.
	r.POST("/v1/traces", func(c *gin.Context) {
		var body bytes.Buffer
		body.Grow(int(c.Request.ContentLength) + bytes.MinRead)
		if _, err := body.ReadFrom(c.Request.Body); err == nil {
			spans.Add(int64(bytes.Count(body.Bytes(), []byte("cadmas.handoff"))))
		}
	})
	r.GET(spanCount, func(c *gin.Context) { c.JSON(http.StatusOK, spans.Load()) })

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "url=http://%s\n", listener.Addr())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if err := http.Serve(listener, r); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// groupLog is the least that a durable server can do: one sync for all who wait.
type groupLog struct {
	file *os.File

	mu      sync.Mutex
	pending []byte
	added   int

	syncing sync.Mutex
	synced  int
}

func (l *groupLog) append(record []byte) error {
	l.mu.Lock()
	l.pending = append(l.pending, record...)
	l.added++
	mine := l.added
	l.mu.Unlock()

	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.synced >= mine {
		return nil
	}
	l.mu.Lock()
	batch := l.pending
	l.pending, l.synced = nil, l.added
	l.mu.Unlock()
	_, err := l.file.Write(batch)
	return errors.Join(err, l.file.Sync())
}
