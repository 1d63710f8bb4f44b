package planner

import (
	"context"
	"os"
	"time"
)

func (p *Planner) load() error {
	// Looking before reading means that a change in between is read again.
	p.loaded, _ = os.Stat(p.settings.Model)
	model, err := ReadModel(p.settings.Model)
	if err != nil {
		return err
	}
	return p.Use(model)
}

// Watch reads the model file again whenever it changes, until ctx ends. A file
// that cannot be used is logged, and the model before it stays.
func (p *Planner) Watch(ctx context.Context) {
	if p.settings.Model == "" {
		return
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now, err := os.Stat(p.settings.Model)
		if err != nil || p.loaded != nil && now.ModTime().Equal(p.loaded.ModTime()) && now.Size() == p.loaded.Size() {
			continue
		}
		if err := p.load(); err != nil {
			p.log.Error("keeping the earlier team model", "error", err)
		} else {
			p.log.Info("read the team model again", "file", p.settings.Model)
		}
	}
}
