// Package client calls a running sidecar over HTTP. Its methods mirror the
// service's, and return the same problems.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"cadmas/internal/contract"
)

// DefaultURL is where a sidecar with no settings listens.
const DefaultURL = "http://127.0.0.1:7480"

// Client is safe for concurrent use.
type Client struct {
	base, token string
	http        *http.Client
}

// New returns a client of the sidecar at base. The token may be empty.
func New(base, token string) *Client {
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	return &Client{strings.TrimRight(base, "/"), token, &http.Client{Transport: transport}}
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func address(route, namespace, name string) string {
	if namespace == "" {
		return route + url.PathEscape(name)
	}
	return route + url.PathEscape(name) + "?namespace=" + url.QueryEscape(namespace)
}

// encodeQuery writes the fields that are set, by their form tags.
func encodeQuery(query any) string {
	values := url.Values{}
	for field, value := range reflect.ValueOf(query).Fields() {
		if !value.IsZero() {
			values.Set(field.Tag.Get("form"), fmt.Sprint(reflect.Indirect(value)))
		}
	}
	return values.Encode()
}

func call[Answer any](ctx context.Context, c *Client, method, path string, body any) (answer Answer, err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	response, err := c.send(ctx, method, path, "application/json", bytes.NewReader(payload))
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	return read[Answer](c, response)
}

func (c *Client) send(ctx context.Context, method, path, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, fmt.Errorf("%q is no address of a sidecar; write it as %s", c.base, DefaultURL)
	}
	request.Header.Set("Content-Type", contentType)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	response, err := c.http.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("%s: %w; use a name that the certificate has, and name a private authority's file in SSL_CERT_FILE", c.base, untrusted)
	} else if err != nil {
		return nil, fmt.Errorf("no sidecar answers at %s (%w); start one with `sidecar serve`, or give its address with --url", c.base, errors.Unwrap(err))
	}
	return response, nil
}

func read[Answer any](c *Client, response *http.Response) (answer Answer, err error) {
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, fmt.Errorf("read the sidecar's answer: %w", err)
	}
	var problem contract.Problem
	switch {
	case response.StatusCode == http.StatusNoContent && response.Request.Method == http.MethodDelete:
		return answer, nil
	case response.StatusCode < http.StatusMultipleChoices && json.Unmarshal(data, &answer) == nil:
		return answer, nil
	case json.Unmarshal(data, &problem) == nil && problem.Code != "":
		return answer, &problem
	}
	return answer, fmt.Errorf("%s answered %s, but not as a sidecar does; check --url", c.base, response.Status)
}
