// Package httpapi serves api/openapi.yaml. It is a thin skin on the service.
package httpapi

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/gin-gonic/gin"

	"cadmas/api"
	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/telemetry"
	"cadmas/internal/transport/dashboard"
	"cadmas/internal/transport/otlp"
)

// Parts are what the routes answer from.
type Parts struct {
	Service   *service.Service
	Traces    *otlp.Receiver
	Health    func() contract.Health
	Dashboard dashboard.Settings
	Metrics   *telemetry.Metrics
	Log       *slog.Logger
}

// Handler returns all of the routes.
func Handler(settings Settings, p Parts) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.RedirectTrailingSlash, r.HandleMethodNotAllowed = false, true
	r.Use(report(p.Log, p.Metrics))
	r.NoRoute(func(c *gin.Context) {
		fail(c, contract.RouteNotFound.Errorf("there is no route %.80q; /openapi.yaml lists them", c.Request.URL.Path))
	})
	r.NoMethod(func(c *gin.Context) {
		fail(c, contract.MethodNotAllowed.Errorf("this route takes no %.20s; use %s", c.Request.Method, c.Writer.Header().Get("Allow")))
	})

	r.GET("/healthz", func(c *gin.Context) { c.JSON(http.StatusOK, contract.Health{Status: "ok"}) })
	r.GET("/readyz", func(c *gin.Context) { c.JSON(http.StatusOK, p.Health()) })
	// The page holds no data, and must load in order to ask for the token.
	r.GET("/", gin.WrapH(dashboard.Handler()))
	r.GET("/assets/:name", gin.WrapH(dashboard.Handler()))

	s, guarded := p.Service, r.Group("", guard(settings))
	guarded.GET("/metrics", gin.WrapH(p.Metrics.Handler()))
	guarded.GET("/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", api.OpenAPI) })

	guarded.GET("/v1/export", atMost(maxTransfers), exportRoute(s))
	guarded.POST("/v1/import", atMost(maxTransfers), importRoute(s))
	// The receiver bounds its own requests, by OTLP's rules.
	guarded.POST("/v1/traces", gin.WrapH(p.Traces))
	guarded.POST(otlp.GRPCPath, gin.WrapH(p.Traces))

	v1 := guarded.Group("/v1", shed(), bounded())
	v1.POST("/handoffs", withBody(s.Handoff))
	v1.POST("/steps", withBody(s.Steps))
	v1.POST("/reviews", withBody(s.Review))
	v1.GET("/sessions/*name", named(s.Session))
	v1.DELETE("/sessions/*name", named(func(ctx context.Context, namespace, name string) (noContent, error) {
		return noContent{}, s.DeleteSession(ctx, contract.Erasure{Namespace: namespace, Session: name})
	}))
	v1.POST("/outcomes", withBody(s.Outcome))
	v1.POST("/tasks", withBody(s.Delegate))
	v1.POST("/retractions", withBody(s.Retract))
	v1.POST("/resets", withBody(s.Reset))
	v1.GET("/beliefs", withQuery(s.Beliefs))
	v1.GET("/activity", withQuery(s.Activity))
	v1.GET("/matrix", withQuery(s.Matrix))
	v1.GET("/cell", withQuery(s.Cell))
	v1.GET("/dashboard", func(c *gin.Context) { c.JSON(http.StatusOK, p.Dashboard) })
	v1.GET("/traces", func(c *gin.Context) { c.JSON(http.StatusOK, p.Traces.Status()) })
	v1.GET("/lift", withQuery(s.Lift))
	v1.GET("/routes", withQuery(s.Routes))
	v1.GET("/confusion", withQuery(s.Confusion))
	v1.GET("/judges", withQuery(s.JudgeAgreement))
	v1.GET("/outcomes", withQuery(s.StandaloneOutcomes))
	v1.GET("/decisions", withQuery(s.Decisions))
	v1.GET("/decisions/:name", named(s.Decision))
	v1.POST("/teams", withBody(s.PlanTeam))
	v1.GET("/teams", withQuery(s.Teams))
	v1.GET("/teams/:name", named(s.Team))

	// A name can hold slashes, so it is the whole rest of the path.
	v1.GET("/agents", withQuery(func(ctx context.Context, q inNamespace) (contract.AgentList, error) {
		return s.Agents(ctx, q.Namespace)
	}))
	v1.GET("/agents/*name", named(s.Agent))
	v1.PUT("/agents/*name", namedWithBody(s.PutAgent))
	v1.PATCH("/agents/*name", namedWithBody(s.PatchAgent))
	v1.DELETE("/agents/*name", named(func(ctx context.Context, namespace, name string) (noContent, error) {
		return noContent{}, s.DeleteAgent(ctx, namespace, name)
	}))

	v1.GET("/namespaces", withQuery(func(ctx context.Context, _ struct{}) (contract.NamespaceList, error) { return s.Namespaces(ctx) }))
	v1.GET("/namespaces/*name", handle(func(ctx context.Context, c *gin.Context, _ struct{}) (contract.Namespace, error) {
		return s.Namespace(ctx, nameIn(c))
	}))
	v1.DELETE("/namespaces/*name", handle(func(ctx context.Context, c *gin.Context, _ struct{}) (noContent, error) {
		return noContent{}, s.DeleteNamespace(ctx, nameIn(c))
	}))
	v1.PUT("/namespaces/*name", handle(func(ctx context.Context, c *gin.Context, _ struct{}) (n contract.Namespace, err error) {
		if err := readBody(c, &n); err != nil {
			return n, err
		}
		return s.PutNamespace(ctx, nameIn(c), n)
	}))
	return r
}
