// Package webhook posts alerts to a URL, in a body that suits Slack.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"cadmas/internal/contract"
)

const (
	queueLength = 256
	tries       = 4
	timeout     = 10 * time.Second
)

// plain keeps Slack from reading an agent's name as a link or a mention.
var plain = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Sender posts alerts one after another.
type Sender struct {
	url   string
	log   *slog.Logger
	queue chan contract.Alert
}

// Check returns an error unless alerts can be posted to an address. It leaves the address out, as that is a secret.
func Check(address string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return errors.New("it is no URL; use one that begins with https://")
	}
	return nil
}

// New returns a sender. Run posts what it is given.
func New(address string, log *slog.Logger) *Sender {
	return &Sender{address, log, make(chan contract.Alert, queueLength)}
}

// Send queues an alert, and never waits.
func (s *Sender) Send(a contract.Alert) {
	select {
	case s.queue <- a:
	default:
		s.log.Warn("the webhook is too slow, so an alert was not sent", "alert", a.Kind)
	}
}

// Run posts alerts until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-s.queue:
			if _, err := backoff.Retry(ctx, func() (any, error) { return nil, s.post(ctx, a) }, backoff.WithMaxTries(tries)); err != nil {
				s.log.Warn("the webhook did not take an alert", "alert", a.Kind, "error", err)
			}
		}
	}
}

func (s *Sender) post(ctx context.Context, a contract.Alert) error {
	body, _ := json.Marshal(struct { // it is strings and a time
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
		contract.Alert
	}{Text: plain.Replace(fmt.Sprintf("Cadmas, in %s: %s", a.Namespace, a.Message)), Alert: a})
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body)) // the URL was checked
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
