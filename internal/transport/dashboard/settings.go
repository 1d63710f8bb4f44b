package dashboard

import (
	"net/url"

	"cadmas/internal/config/setting"
)

// Settings are what the page needs to know. It reads them from /v1/dashboard.
type Settings struct {
	JaegerURL string `yaml:"jaeger_url" json:"jaeger_url" doc:"Where your browser finds Jaeger's UI, for links to traces; empty for no links."`
}

// DefaultSettings link to a Jaeger with its own defaults, on the browser's machine.
func DefaultSettings() Settings { return Settings{JaegerURL: "http://localhost:16686"} }

// Validate reports the first wrong setting.
func (s Settings) Validate() error {
	if s.JaegerURL == "" {
		return nil
	}
	u, err := url.Parse(s.JaegerURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return setting.Errorf("jaeger_url", "%q is not the address of a Jaeger UI; use one such as http://localhost:16686", s.JaegerURL)
	}
	return nil
}
