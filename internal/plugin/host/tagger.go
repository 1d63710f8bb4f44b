package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/internal/config/setting"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk"
	"cadmas/plugins/sdk/wire"
)

// Tagger is a chain of one or more tagger processes. It is safe for concurrent
// use.
type Tagger struct {
	links []link
}

type link struct {
	*supervisor
	below      float64
	complaints *rate.Sometimes
}

// StartTagger starts every tagger of the chain. It fails, with a
// [setting.Error], if one does not start or rejects its settings. ctx bounds
// the start alone; Close ends the processes.
func StartTagger(ctx context.Context, s TaggerSettings, log *slog.Logger) (*Tagger, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	t := new(Tagger)
	for i, next := range append([]Link{{Settings: s.Settings}}, s.Chain...) {
		v, err := supervise(ctx, next.Settings, pluginv1.Kind_KIND_TAGGER, log)
		if err != nil {
			_ = t.Close()
			if i > 0 {
				err = setting.Under(fmt.Sprintf("chain[%d]", i-1), err)
			}
			return nil, err
		}
		t.links = append(t.links, link{v, cmp.Or(next.Below, 0.5), &rate.Sometimes{Interval: 10 * time.Second}})
	}
	return t, nil
}

// Tag asks the first tagger, and each later one while the tag is unsure. The
// first failure ends the chain, so a fault costs one timeout at most, and
// nothing while the plugin is known to be down. The unsure tag so far, if there
// is one, comes with the error.
func (t *Tagger) Tag(ctx context.Context, task sdk.Task) (sdk.Tag, error) {
	encoded, err := wire.Task(task)
	if err != nil {
		return sdk.Tag{}, err
	}
	var tag sdk.Tag
	for i, l := range t.links {
		if i > 0 && tag.Confidence >= l.below {
			continue
		}
		next, err := l.tag(ctx, encoded)
		if err != nil {
			l.complain(ctx, err)
			return tag, l.failed(err)
		}
		tag = next
	}
	return tag, nil
}

// complain logs a running plugin's failures, but not one for each handoff.
func (l link) complain(ctx context.Context, err error) {
	if ctx.Err() == nil && l.healthy() {
		l.complaints.Do(func() { l.log.Warn("the tagger failed, so handoffs are degraded", "error", err) })
	}
}

func (l link) tag(ctx context.Context, task *pluginv1.Task) (sdk.Tag, error) {
	p, err := l.running()
	if err != nil {
		return sdk.Tag{}, err
	}
	encoded, err := p.tags.call(ctx, task)
	if err != nil {
		return sdk.Tag{}, err
	}
	l.answered.Store(true)
	return wire.ReadTag(encoded)
}

// Decompose returns the steps of the first tagger that finds any, and none if
// the task is a single step. A step without a skill is yet to be tagged. The
// error is [errors.ErrUnsupported] if no tagger of the chain decomposes.
func (t *Tagger) Decompose(ctx context.Context, task sdk.Task) ([]sdk.Subtask, error) {
	if !slices.ContainsFunc(t.links, link.decomposes) {
		return nil, errors.ErrUnsupported
	}
	encoded, err := wire.Task(task)
	if err != nil {
		return nil, err
	}
	for i, l := range t.links {
		subtasks, err := l.decompose(ctx, encoded)
		if err != nil {
			return nil, l.failed(err)
		}
		if len(subtasks) == 0 {
			continue
		}
		for k, subtask := range subtasks {
			if t.unsure(i, subtask.Tag) {
				subtasks[k].Tag = sdk.Tag{}
			}
		}
		return subtasks, nil
	}
	return nil, nil
}

// unsure says whether a link after the i-th would be asked about tag.
func (t *Tagger) unsure(i int, tag sdk.Tag) bool {
	return slices.ContainsFunc(t.links[i+1:], func(l link) bool { return tag.Confidence < l.below })
}

func (l link) decomposes() bool { return l.latest.Load().Offer.GetDecomposes() }

func (l link) decompose(ctx context.Context, task *pluginv1.Task) ([]sdk.Subtask, error) {
	if !l.decomposes() {
		return nil, nil
	}
	p, err := l.running()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, l.settings.taggerTimeout())
	defer cancel()
	return wire.Decompose(ctx, p.Conn, &pluginv1.DecomposeRequest{Task: task, Traceparent: telemetry.TraceParent(ctx)})
}

// Healthy says whether every tagger of the chain is running.
func (t *Tagger) Healthy() bool {
	return !slices.ContainsFunc(t.links, func(l link) bool { return !l.healthy() })
}

// Close ends the processes and waits until they are gone.
func (t *Tagger) Close() error {
	for _, l := range t.links {
		l.close()
	}
	return nil
}
