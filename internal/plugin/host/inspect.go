package host

import (
	"context"
	"log/slog"
	"time"
)

// Profile is what a plugin showed of itself in one short life.
type Profile struct {
	// Kind is tagger or judge.
	Kind string
	// Exits says that it ended by itself once its connection had closed.
	Exits bool
}

// Inspect starts a plugin of either kind, and then acts as a sidecar that died.
func Inspect(ctx context.Context, s Settings, log *slog.Logger) (Profile, error) {
	if err := s.Validate(); err != nil {
		return Profile{}, err
	}
	p, err := launch(ctx, s, log)
	if err != nil {
		return Profile{}, err
	}
	defer p.stop()
	_ = p.conn.Close()
	for deadline := time.Now().Add(exitTimeout); !p.client.Exited() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return Profile{Kind: kindName(p.offer.GetKind()), Exits: p.client.Exited()}, nil
}
