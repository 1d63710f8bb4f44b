package sidecar

import (
	"cmp"
	"io"
	"log/slog"
	"maps"
	"slices"
	"time"

	"cadmas/internal/broker"
	"cadmas/internal/config/setting"
	"cadmas/internal/contract"
	"cadmas/internal/plugin/host"
	"cadmas/internal/service"
	"cadmas/internal/team/planner"
	"cadmas/internal/transport/dashboard"
	"cadmas/internal/transport/httpapi"
	"cadmas/internal/transport/webhook"
)

// Settings are the whole YAML file. Each part belongs to the package that uses it.
type Settings struct {
	HTTP         httpapi.Settings              `yaml:",inline"`
	Data         string                        `yaml:"data" doc:"The folder that holds what was learned; it is made if it is missing."`
	Service      service.Settings              `yaml:",inline"`
	Tagger       host.TaggerSettings           `yaml:"tagger"`
	Judges       map[string]host.JudgeSettings `yaml:"judges" doc:"The judges that grade results, by name; none runs unless it is here."`
	Teams        planner.Settings              `yaml:"teams"`
	NATS         broker.Settings               `yaml:"nats"`
	Fleet        bool                          `yaml:"fleet" doc:"Learn as one with the other sidecars on the same NATS and prefix; needs JetStream."`
	FleetReplace bool                          `yaml:"fleet_replace" doc:"On joining a fleet, replace what it knows of the namespaces that were imported into this data folder."`
	AlertWebhook string                        `yaml:"alert_webhook" doc:"A URL to post each alert to, in a body that suits Slack."`
	Dashboard    dashboard.Settings            `yaml:"dashboard"`
	Log          LogSettings                   `yaml:"log"`
}

// DefaultSettings returns the settings of a sidecar that was given none.
func DefaultSettings() Settings {
	return Settings{
		HTTP:      httpapi.DefaultSettings(),
		Data:      "cadmas-data",
		Service:   service.DefaultSettings(),
		Tagger:    host.DefaultTaggerSettings(),
		Teams:     planner.DefaultSettings(),
		NATS:      broker.DefaultSettings(),
		Dashboard: dashboard.DefaultSettings(),
		Log:       LogSettings{Level: "info", Format: "text"},
	}
}

// Validate reports the first wrong setting.
func (s *Settings) Validate() error {
	if s.Data == "" {
		return setting.Errorf("data", "it is empty; name a folder")
	}
	if err := webhook.Check(s.AlertWebhook); s.AlertWebhook != "" && err != nil {
		return setting.Errorf("alert_webhook", "%v", err)
	}
	return cmp.Or(
		s.HTTP.Validate(),
		s.Service.Validate(),
		setting.Under("tagger", s.Tagger.Validate()),
		setting.Under("teams", s.Teams.Validate()),
		s.validateJudges(),
		s.validateNATS(),
		setting.Under("dashboard", s.Dashboard.Validate()),
		setting.Under("log", s.Log.validate()),
	)
}

func (s *Settings) validateJudges() error {
	for _, name := range slices.Sorted(maps.Keys(s.Judges)) {
		if err := cmp.Or(contract.CheckName("the name", name), s.Judges[name].Validate()); err != nil {
			return setting.Under("judges."+name, err)
		}
	}
	return nil
}

func (s *Settings) validateNATS() error {
	if err := s.NATS.Validate(); err != nil {
		return setting.Under("nats", err)
	}
	if s.NATS.Exposed() && s.HTTP.Token == "" && !s.HTTP.AllowUnauthenticated {
		return setting.Errorf("nats.listen", "%s is open to other machines; set a token (CADMAS_TOKEN), or waive it with --allow-unauthenticated", s.NATS.Listen)
	}
	if s.Fleet && s.NATS.URL == "" {
		return setting.Errorf("fleet", "a fleet needs NATS; add --nats URL, or --nats embedded")
	}
	if s.Fleet && s.Service.Retention < time.Hour {
		return setting.Errorf("retention", "%v leaves a fleet no time to agree; use at least 1h", s.Service.Retention)
	}
	return nil
}

// LogSettings shape the log.
type LogSettings struct {
	Level  string `yaml:"level" choice:"true" doc:"debug, info, warn or error."`
	Format string `yaml:"format" choice:"true" doc:"text or json."`
}

func (s LogSettings) validate() error {
	if new(slog.Level).UnmarshalText([]byte(s.Level)) != nil {
		return setting.Errorf("level", "%q is unknown; use debug, info, warn or error", s.Level)
	}
	if s.Format != "text" && s.Format != "json" {
		return setting.Errorf("format", "%q is unknown; use text or json", s.Format)
	}
	return nil
}

// Logger returns a log that writes to w.
func (s LogSettings) Logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(s.Level)) // validated
	if s.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}
