package httpapi

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"cadmas/internal/service"
	"cadmas/internal/telemetry"
)

func FuzzQueries(f *testing.F) {
	svc, err := service.InMemory(service.DefaultSettings(), service.Options{})
	if err != nil {
		f.Fatal(err)
	}
	routes := Handler(DefaultSettings(), Parts{Service: svc, Metrics: telemetry.NewMetrics(), Log: slog.Default()})
	f.Add("context=difficulty=hard,tool_use=yes&limit=5&cursor=eyJhZ2VudCI6ImEifQ")
	f.Add(`agent=a&skill=code&context={"difficulty":"hard"}`)
	f.Add("namespace=%E5%AE%A2&seconds=60")
	f.Fuzz(func(t *testing.T, query string) {
		for _, path := range []string{"beliefs", "cell", "matrix", "activity", "decisions", "teams", "export"} {
			request, answer := httptest.NewRequest(http.MethodGet, "http://localhost/v1/"+path, nil), httptest.NewRecorder()
			request.URL.RawQuery = query
			if routes.ServeHTTP(answer, request); answer.Code >= 500 || answer.Body.Len() == 0 {
				t.Errorf("%s: %d %s", path, answer.Code, answer.Body)
			}
		}
	})
}
