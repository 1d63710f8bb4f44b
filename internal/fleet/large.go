package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// An event that is too large for a message goes into the object store, and a
// message on largeSubject points to it.
const (
	// largePrefix starts the names of those objects. No namespace has a control character.
	largePrefix = "\x00event/"
	// maxMessageBytes is the largest message, whatever the servers allow.
	maxMessageBytes = 4 << 20
	headerBytes     = 512
	// largeTimeout is how long after its message an object is taken to be lost,
	// and not just slow to reach the server that was asked.
	largeTimeout = time.Minute
)

// message returns the subject and data that carry lines of events.
func (l *link) message(lines []byte) (subject string, data []byte, err error) {
	if len(lines) <= min(l.messageLimit(l.stream)-headerBytes, maxMessageBytes) {
		return l.subject(eventsSubject), lines, nil
	}
	info, err := l.objects.put(l.ctx, largePrefix+rand.Text(), nil, lines)
	if err != nil {
		return "", nil, err
	}
	data, err = json.Marshal(info)
	return l.subject(largeSubject), data, err
}

// largeEvent returns the object that a message points to, or nil.
func (l *link) largeEvent(d delivery) *jetstream.ObjectInfo {
	var info jetstream.ObjectInfo
	if d.Subject() != l.subject(largeSubject) || json.Unmarshal(d.Data(), &info) != nil || info.NUID == "" {
		return nil
	}
	return &info
}

// eventsIn returns the lines of events that a message carries, if any.
func (l *link) eventsIn(d delivery) ([]byte, error) {
	if d.Subject() == l.subject(eventsSubject) {
		return d.Data(), nil
	}
	info := l.largeEvent(d)
	if info == nil {
		return nil, nil // a stranger's message must not stop the stream
	}
	lines, err := l.objects.get(l.ctx, info)
	if errors.Is(err, errIncomplete) && time.Since(d.at.Time) > largeTimeout {
		l.Log.Error("passing over a large event that the object store has lost", "message", d.at.Seq)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("fetch a large event: %w", err)
	}
	return lines, nil
}

// deleteLarge deletes the large events that were stored before a time.
func (o *objects) deleteLarge(ctx context.Context, before time.Time) error {
	all, err := o.list(ctx)
	for _, info := range all {
		if strings.HasPrefix(info.Name, largePrefix) && info.ModTime.Before(before) {
			o.remove(ctx, info)
		}
	}
	return err
}
