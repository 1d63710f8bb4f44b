package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Jaeger is a period of the traces that a Jaeger holds. Without a URL it is nothing.
type Jaeger struct {
	URL          string
	Since, Until time.Time
	// Services, if empty, are all but Jaeger's and the sidecar's own.
	Services []string
}

// page is how many traces are asked for at a time.
const page = 200

func (j Jaeger) read(ctx context.Context, decode func(io.Reader) error) error {
	if j.URL == "" {
		return nil
	}
	var listed struct {
		Services []string `json:"services"`
	}
	body, err := j.get(ctx, "services", nil)
	if err != nil {
		return err
	} else if json.Unmarshal(body, &listed) != nil {
		return errors.New("that URL has no /api/v3/services; give the address of Jaeger's page, such as http://localhost:16686")
	}
	if j.Services == nil {
		for _, service := range listed.Services {
			if service != "cadmas" && !strings.HasPrefix(service, "jaeger") {
				j.Services = append(j.Services, service)
			}
		}
	}
	for _, service := range j.Services {
		if err := j.readPeriod(ctx, service, page, decode); err != nil {
			return err
		}
	}
	return nil
}

var traceID = regexp.MustCompile(`"traceId":\s*"\w+"`)

// readPeriod halves the period until its traces fit in an answer, since the API has no pages.
func (j Jaeger) readPeriod(ctx context.Context, service string, limit int, decode func(io.Reader) error) error {
	body, err := j.get(ctx, "traces", url.Values{
		"query.service_name":   {service},
		"query.start_time_min": {j.Since.UTC().Format(time.RFC3339Nano)},
		"query.start_time_max": {j.Until.UTC().Format(time.RFC3339Nano)},
		"query.num_traces":     {strconv.Itoa(limit)},
		"query.search_depth":   {strconv.Itoa(limit)}, // its name in later versions
	})
	if err != nil || body == nil {
		return err
	}
	traces := map[string]bool{}
	for _, id := range traceID.FindAll(body, -1) {
		traces[string(id)] = true
	}
	switch length := j.Until.Sub(j.Since); {
	case len(traces) == 0:
		return nil
	case len(traces) < limit:
		return decode(bytes.NewReader(body))
	case length < time.Second:
		return j.readPeriod(ctx, service, 4*limit, decode)
	default:
		first, second := j, j
		first.Until = j.Since.Add(length / 2)
		second.Since = first.Until.Add(-time.Microsecond)
		if err := first.readPeriod(ctx, service, limit, decode); err != nil {
			return err
		}
		return second.readPeriod(ctx, service, limit, decode)
	}
}

// get returns nothing for a 404, which is how Jaeger says that it found no trace.
func (j Jaeger) get(ctx context.Context, what string, query url.Values) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(j.URL, "/")+"/api/v3/"+what+"?"+query.Encode(), nil)
	if err != nil {
		return nil, errors.New("that is no URL of a Jaeger; give one such as http://localhost:16686")
	}
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("ask Jaeger for its %s: %w", what, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 256<<20))
	if response.StatusCode == http.StatusNotFound {
		return nil, nil
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("ask Jaeger for its %s: %s: %.200q", what, response.Status, body)
	}
	return body, err
}
