package httpapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"cadmas/internal/contract"
	"cadmas/internal/service"
)

// streamed is an answer that has been written already.
type streamed struct{}

func exportRoute(s *service.Service) gin.HandlerFunc {
	return handle(func(ctx context.Context, c *gin.Context, q inNamespace) (streamed, error) {
		c.Header("Content-Type", "application/jsonl")
		err := s.Export(ctx, steadyStream{c, nil}, q.Namespace)
		if err != nil && c.Writer.Written() {
			_ = c.Error(err) // for report; the missing end line tells the caller
			err = nil
		}
		return streamed{}, err
	})
}

func importRoute(s *service.Service) gin.HandlerFunc {
	return handle(func(ctx context.Context, c *gin.Context, q contract.ImportQuery) (contract.Imported, error) {
		if c.Request.ContentLength > contract.MaxImportBytes {
			return contract.Imported{}, contract.RequestTooLarge.Errorf(
				"the file is larger than the limit of %d GiB; export and import one namespace at a time", contract.MaxImportBytes>>30)
		}
		file := steadyStream{c, http.MaxBytesReader(c.Writer, c.Request.Body, contract.MaxImportBytes)}
		imported, err := s.Import(ctx, file, q)
		_, _ = io.Copy(io.Discard, file) // a caller that is still sending would miss the refusal
		return imported, err
	})
}

// steadyStream renews the connection's deadline whenever data moves.
type steadyStream struct {
	c    *gin.Context
	body io.Reader
}

func (s steadyStream) Read(p []byte) (int, error) {
	_ = http.NewResponseController(s.c.Writer).SetReadDeadline(time.Now().Add(stallTimeout)) // if it fails, so does the read
	return s.body.Read(p)
}

func (s steadyStream) Write(p []byte) (int, error) {
	_ = http.NewResponseController(s.c.Writer).SetWriteDeadline(time.Now().Add(stallTimeout)) // likewise
	return s.c.Writer.Write(p)
}
