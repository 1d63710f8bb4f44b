// Package learn takes in how work went. It credits an outcome to its jobs, has a
// result judged, assesses a failure, and takes verdicts back. Start at take.
package learn

import (
	"context"
	"log/slog"
	"time"

	"cadmas/internal/service/belief"
	"cadmas/internal/service/job"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/notify"
	"cadmas/internal/service/pending"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/rollout"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/service/watch"
	"cadmas/internal/telemetry"
)

// Parts are what a learner works with.
type Parts struct {
	Jobs    job.Index
	Watcher *watch.Watcher
	Tagger  tagging.Tagger
	// Beliefs are the deciding policy's, and Assessor's are those by which failures are assessed.
	Beliefs, Assessor belief.Model
	Results           *judging.Queue
	Rollout           *rollout.Rollout
	Privacy           privacy.Filter
	Spans             spans.Tracer
	Hub               *notify.Hub
	Metrics           *telemetry.Metrics
	Log               *slog.Logger
	Now               func() time.Time
	Retention         time.Duration

	// Read reads a conversation again and acts on it. The caller holds no lock.
	Read func(context.Context, watch.Key) error
	// Replied is told that a session's user has had a reply.
	Replied func(namespace, session string)
}

// Learner is safe for concurrent use. It takes valid requests that name their namespace.
type Learner struct {
	Parts
	// Pending is nil outside a fleet.
	Pending *pending.Queue

	locks   lock.Table
	silence silence
	// reassessments holds the retractions that beliefs were slow to show.
	reassessments chan func(context.Context)
}

// New returns a learner. It needs Run only for retractions.
func New(parts Parts) *Learner {
	return &Learner{Parts: parts, reassessments: make(chan func(context.Context), maxReassessments)}
}

// Run follows up slow retractions until ctx ends.
func (l *Learner) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case reassess := <-l.reassessments:
			reassess(ctx)
		}
	}
}
