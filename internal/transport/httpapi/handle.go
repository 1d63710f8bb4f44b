package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"
	"go.opentelemetry.io/otel/propagation"

	"cadmas/internal/contract"
	"cadmas/internal/telemetry"
)

// noContent is an answer without a body.
type noContent struct{}

// handle makes a route of a call. Q lists the query parameters that it takes.
func handle[Q, Answer any](call func(context.Context, *gin.Context, Q) (Answer, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		var query Q
		if err := readQuery(c, &query); err != nil {
			fail(c, err)
			return
		}
		ctx := propagation.TraceContext{}.Extract(c.Request.Context(), propagation.HeaderCarrier(c.Request.Header))
		answer, err := call(ctx, c, query)
		if err != nil {
			fail(c, err)
		} else if _, written := any(answer).(streamed); written {
			return
		} else if _, empty := any(answer).(noContent); empty {
			c.Status(http.StatusNoContent)
		} else if receipt, ok := any(answer).(contract.Receipt); ok && receipt.Pending {
			respond(c, http.StatusAccepted, answer)
		} else {
			respond(c, http.StatusOK, answer)
		}
	}
}

// respond writes what c.JSON would, in a quarter of the time.
func respond(c *gin.Context, status int, answer any) {
	body, err := json.Marshal(answer)
	if err != nil {
		fail(c, err)
		return
	}
	c.Data(status, "application/json; charset=utf-8", body)
}

func withQuery[Q, Answer any](call func(context.Context, Q) (Answer, error)) gin.HandlerFunc {
	return handle(func(ctx context.Context, _ *gin.Context, q Q) (Answer, error) { return call(ctx, q) })
}

func withBody[Body, Answer any](call func(context.Context, Body) (Answer, error)) gin.HandlerFunc {
	writes := &inFlight{limit: maxWrites}
	return handle(func(ctx context.Context, c *gin.Context, _ struct{}) (none Answer, _ error) {
		var body Body
		if err := readBody(c, &body); err != nil {
			return none, err
		}
		if err := writes.enter(); err != nil {
			return none, err
		}
		defer writes.leave()
		return call(ctx, body)
	})
}

// inNamespace is the query of a route that takes only a namespace.
type inNamespace struct {
	Namespace string `form:"namespace"`
}

// named makes a route for one thing in a namespace.
func named[Answer any](call func(ctx context.Context, namespace, name string) (Answer, error)) gin.HandlerFunc {
	return handle(func(ctx context.Context, c *gin.Context, q inNamespace) (Answer, error) {
		return call(ctx, q.Namespace, nameIn(c))
	})
}

func namedWithBody[Body, Answer any](call func(ctx context.Context, namespace, name string, body Body) (Answer, error)) gin.HandlerFunc {
	return handle(func(ctx context.Context, c *gin.Context, q inNamespace) (none Answer, _ error) {
		var body Body
		if err := readBody(c, &body); err != nil {
			return none, err
		}
		return call(ctx, q.Namespace, nameIn(c), body)
	})
}

func nameIn(c *gin.Context) string { return strings.TrimPrefix(c.Param("name"), "/") }

func fail(c *gin.Context, err error) {
	problem := contract.ProblemOf(err)
	if problem.Status == http.StatusServiceUnavailable {
		c.Header("Retry-After", "1")
	}
	_ = c.Error(err) // for report
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(problem.Status, problem)
}

// report counts problems, and logs those that are the sidecar's own fault.
func report(log *slog.Logger, metrics *telemetry.Metrics) gin.HandlerFunc {
	return func(c *gin.Context) {
		defer func() {
			if cause := recover(); cause != nil {
				log.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
				fail(c, errors.New("the sidecar met a bug; its log has the details"))
			}
			if len(c.Errors) == 0 || errors.Is(c.Errors[0], context.Canceled) {
				return
			}
			problem := contract.ProblemOf(c.Errors[0])
			if metrics.Problem(problem.Code); contract.Internal.Is(problem) {
				log.Error("a request failed", "route", c.FullPath(), "error", problem)
			}
		}()
		c.Next()
	}
}
