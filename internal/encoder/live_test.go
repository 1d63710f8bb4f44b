package encoder_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/encoder"
	"cadmas/internal/testkit"
	"cadmas/internal/testkit/llmtest"
)

func TestAServerThatIsSlowToLoadItsModelIsNotHungUpOn(t *testing.T) {
	var calls atomic.Int64
	loaded := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-loaded:
			_, _ = io.WriteString(w, `{"data": [{"index": 0, "embedding": [3, 4]}]}`)
		case <-r.Context().Done():
			t.Error("the client hung up, so the model would never load")
		}
	}))
	defer server.Close()
	live := encoder.NewLive(encoder.Settings{URL: server.URL, Model: "m"}, 150*time.Millisecond, slog.New(slog.DiscardHandler))
	for i := range 20 {
		if v := live.Vector(t.Context(), fmt.Sprint("early ", i)); v != nil || live.Err() == nil {
			t.Errorf("got %v and the error %v while the model loads", v, live.Err())
		}
	}
	testkit.Eventually(t, "one call for all that wait", func() bool { return calls.Load() == 1 })
	close(loaded)
	testkit.Eventually(t, "embeddings to arrive", func() bool {
		return live.Vector(t.Context(), time.Now().String()) != nil && live.Err() == nil
	})
	if before := calls.Load(); len(live.Vector(t.Context(), "early 0")) != 2 || calls.Load() != before {
		t.Error("the answer that came late was not kept")
	}
}

func TestAServerThatFailsIsLeftAloneAndNotQuoted(t *testing.T) {
	var calls atomic.Int64
	url := llmtest.Embeddings(t, func(text string) ([]float64, error) {
		calls.Add(1)
		return nil, errors.New("model not found for " + text)
	})
	live := encoder.NewLive(encoder.Settings{URL: url, Model: "m"}, time.Minute, slog.New(slog.DiscardHandler))
	first, second := live.Vector(t.Context(), "PRIVATE"), live.Vector(t.Context(), "other")
	if err := fmt.Sprint(live.Err()); first != nil || second != nil || calls.Load() != 1 || !strings.Contains(err, "no such model") || strings.Contains(err, "PRIVATE") {
		t.Errorf("got %v and %v after %d calls, with the error %s", first, second, calls.Load(), err)
	}
}
