package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gin-gonic/gin"
)

// crowd is routes whose calls wait until release is closed.
type crowd struct {
	routes  *gin.Engine
	release chan struct{}
}

func newCrowd() crowd {
	gin.SetMode(gin.ReleaseMode)
	c := crowd{gin.New(), make(chan struct{})}
	c.routes.Use(bounded())
	c.routes.POST("/slow", withBody(func(context.Context, map[string]string) (string, error) { <-c.release; return "", nil }))
	c.routes.GET("/slow", withQuery(func(context.Context, struct{}) (string, error) { <-c.release; return "", nil }))
	c.routes.POST("/quick", withBody(func(context.Context, map[string]string) (string, error) { return "", nil }))
	return c
}

func (c crowd) send(method, path string, body io.Reader) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	c.routes.ServeHTTP(answer, httptest.NewRequest(method, path, body))
	return answer
}

func TestARequestPastALimitIsRefusedAtOnceAndOthersGoOn(t *testing.T) {
	large := `{"text": "` + strings.Repeat("x", 4<<20-100) + `"}`
	for name, c := range map[string]struct {
		method, body string
		fit          int
	}{
		"writes to one route": {"POST", "{}", maxWrites},
		"reads":               {"GET", "", maxReads},
		"large bodies":        {"POST", large, bodyBudget / len(large)},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := newCrowd()
			for range c.fit {
				go func() {
					if got := server.send(c.method, "/slow", strings.NewReader(c.body)); got.Code != 200 {
						t.Errorf("%s, within the limit: got %s", name, got.Body)
					}
				}()
			}
			synctest.Wait()
			got := server.send(c.method, "/slow", strings.NewReader(c.body))
			if got.Code != 503 || got.Header().Get("Retry-After") == "" || !strings.Contains(got.Body.String(), `"overloaded"`) {
				t.Errorf("%s, past the limit: got %s", name, got.Body)
			}
			if got := server.send("POST", "/quick", strings.NewReader("{}")); got.Code != 200 {
				t.Errorf("%s, another route: got %s", name, got.Body)
			}
			close(server.release)
			synctest.Wait()
			if got := server.send(c.method, "/slow", strings.NewReader(c.body)); got.Code != 200 {
				t.Errorf("%s, afterwards: got %s", name, got.Body)
			}
		})
	}
}

func TestSlowSendersTakeUpNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newCrowd()
		for range 2 * maxWrites {
			body, sender := io.Pipe()
			defer sender.Close()
			go server.send("POST", "/quick", body)
		}
		synctest.Wait()
		if got := server.send("POST", "/quick", strings.NewReader("{}")); got.Code != 200 {
			t.Errorf("got %s", got.Body)
		}
	})
}

type closable struct {
	net.Conn
	closed bool
}

func (c *closable) Close() error { c.closed = true; return nil }

func TestTheConnectionLongestWithoutARequestMakesRoom(t *testing.T) {
	open, busy, silent, fresh := newConnections(2), &closable{}, &closable{}, &closable{}
	open.track(busy, http.StateNew)
	open.track(silent, http.StateNew)
	open.track(busy, http.StateActive)
	open.track(fresh, http.StateNew)
	if busy.closed || !silent.closed || fresh.closed {
		t.Errorf("closed: busy %v, silent %v, fresh %v", busy.closed, silent.closed, fresh.closed)
	}
}
