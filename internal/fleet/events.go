package fleet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"cadmas/internal/state/ledger"
)

// The subjects of the log stream, after the prefix. A sidecar passes over any other.
const (
	// eventsSubject carries events, as lines of JSON.
	eventsSubject = "log.events"
	// largeSubject points to an event in the object store.
	largeSubject = "log.large"
	// An empty message on claimsSubject picks the sidecar that advances the
	// checkpoints, and one on checkpointsSubject says that they have changed.
	claimsSubject      = "log.claims"
	checkpointsSubject = "log.snapshots"
)

const (
	// checkInterval is how often a sidecar compares its cursor with the stream.
	checkInterval = 5 * time.Second
	// checksPerUpkeep spaces out the looks at the checkpoints.
	checksPerUpkeep = 60
)

// link is a session's way to the log stream and the objects. A stream caches its
// state without a lock, so each task has a copy and opens the stream for itself.
type link struct {
	*Fleet
	*session
	stream  jetstream.Stream
	objects *objects
}

// exchange reads the log stream and feeds it from the outbox. One batch is
// under way at a time, and events that come in during that share the next.
type exchange struct {
	link
	checkpoints *checkpoints
	eraser      *eraser

	at cursor
	// unerased is as in [progress], and erasing is the time of the last claim to erase.
	unerased uint64
	erasing  time.Time
	// awaited is the message that must be read before more is sent: at first the
	// stream's last, since the outbox may be in there, and then each batch.
	awaited uint64
	// sent is the end of the last batch.
	sent string
	// drained says that the outbox has been sent to its end in this session.
	drained bool
	// checked is the stream at the last check, and the cursor then.
	checked        *jetstream.StreamInfo
	checkedAt      cursor
	ownCheckpoints map[string]int64
	// complete is the servers' time up to which the stream has been read.
	complete time.Time
}

func (f *Fleet) exchangeEvents(s *session) (err error) {
	x := &exchange{link: link{Fleet: f, session: s}}
	if err := x.resume(); err != nil {
		return err
	}
	deliveries, err := s.follow(x.stream, x.at.Seq)
	if err != nil {
		return err
	}
	s.start(x.checkpoints.run)
	s.start(x.eraser.run)
	if f.status.recover(eventsPart) {
		f.Log.Info("joined the fleet", "stream", x.checked.Config.Name, "unread", x.checked.State.LastSeq-x.at.Seq, "unsent", f.member.Unsent())
	}
	for checks, tick := 0, time.Tick(checkInterval); err == nil; {
		if err := x.send(); err != nil {
			return fmt.Errorf("send events: %w", err)
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-f.member.Posted():
		case d := <-deliveries:
			err = x.receive(d, deliveries)
		case <-tick:
			if err, checks = x.check(len(deliveries) == 0), checks+1; checks%checksPerUpkeep == 0 || x.hasNewCheckpoints() {
				x.upkeep()
			}
			x.wakeEraser()
		}
	}
	return err
}

// openLog sets no limit on the stream, which only checkpoints may shorten.
func (l *link) openLog() (err error) {
	l.stream, err = l.openStream(l.ctx, "log", jetstream.StreamConfig{Description: "Events since the checkpoints", Compression: jetstream.S2Compression})
	return err
}

// resume finds where to read on. A sidecar that is new to the stream, or finds
// that it has lost messages, reads all of it and then sends what it lacks.
func (x *exchange) resume() (err error) {
	if err := x.openLog(); err != nil {
		return err
	}
	var saved progress
	known, err := x.member.Cursor(&saved)
	if err != nil {
		return err
	}
	x.at, x.unerased = saved.cursor, saved.Unerased
	intact, err := holds(x.ctx, x.stream, x.at)
	if err != nil {
		return err
	}
	if x.objects, err = x.openObjects(x.ctx); err != nil {
		return err
	}
	x.checkpoints = &checkpoints{link: x.link, complete: make(chan time.Time, 1)}
	x.eraser = &eraser{link: x.link, due: make(chan uint64)}
	shared, err := x.checkpoints.list()
	if err != nil {
		return err
	}
	if !known {
		if err := x.protectFleet(shared); err != nil {
			return err
		}
	}
	hadCheckpoints := len(x.member.Checkpoints()) > 0
	if err := x.checkpoints.adopt(shared); err != nil {
		return err
	}
	if !intact {
		x.Log.Warn("the fleet's stream has lost messages, so this sidecar compares its whole log with it")
	}
	if !known || !intact {
		if err := x.startOver(shared, hadCheckpoints); err != nil {
			return err
		}
	}
	x.observe(x.stream.CachedInfo())
	x.awaited = x.checked.State.LastSeq
	return nil
}

// startOver offers checkpoints before events, or another sidecar could fold those
// events into a checkpoint that lacks all that came before them.
func (x *exchange) startOver(shared sharedCheckpoints, hadCheckpoints bool) error {
	if hadCheckpoints { // if none is ahead, an earlier try may still have ended before it told the others
		if err := x.checkpoints.offer(shared); err != nil {
			return err
		}
	}
	if err := x.member.Requeue(); err != nil {
		return err
	}
	x.at, x.unerased = cursor{}, 0
	return x.member.Receive(nil, progress{})
}

// observe takes in the state of the stream.
func (x *exchange) observe(info *jetstream.StreamInfo) {
	if first := info.State.FirstSeq; first > x.at.Seq+1 && x.checked == nil {
		x.at = cursor{Seq: first - 1} // the checkpoints hold what was purged
	}
	if x.checked, x.checkedAt = info, x.at; x.at.Seq >= info.State.LastSeq {
		x.complete = info.TimeStamp
	}
	x.status.read(info.State.LastSeq-min(x.at.Seq, info.State.LastSeq), x.complete)
}

// check ends a session whose stream has gone back, or whose consumer has stalled.
func (x *exchange) check(idle bool) error {
	stalled := idle && x.at == x.checkedAt && x.at.Seq < x.checked.State.LastSeq
	info, err := x.stream.Info(x.ctx)
	if err != nil {
		return fmt.Errorf("check the stream: %w", err)
	}
	switch intact, err := holds(x.ctx, x.stream, x.at); {
	case err != nil:
		return fmt.Errorf("check the stream: %w", err)
	case !intact || x.awaited > info.State.LastSeq:
		return errors.New("the stream lacks a message that it had")
	case stalled:
		return errors.New("the stream has stopped delivering")
	}
	x.status.clock(info.TimeStamp)
	x.observe(info)
	return nil
}

// receive stores a message, and in the same commit those that are ready behind it.
func (x *exchange) receive(d delivery, more <-chan delivery) error {
	var lines []byte
	announced := false
	for {
		events, err := x.eventsIn(d)
		if err != nil {
			return err
		}
		x.noteErasures(d, events)
		lines, announced = append(lines, events...), announced || d.Subject() == x.subject(checkpointsSubject)
		if len(more) == 0 || len(lines) >= messageBytes {
			break
		}
		d = <-more
	}
	if err := x.member.Receive(lines, progress{d.at, x.unerased}); err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	x.at, x.complete = d.at, d.at.Time
	if x.status.read(d.pending, x.complete); announced {
		x.upkeep()
	}
	return nil
}

func (x *exchange) send() error {
	if x.at.Seq < x.awaited || x.drained && x.member.Unsent() == 0 {
		return nil
	}
	unsent := x.member.Unsent()
	batch, err := x.member.NextBatch(x.sent, x.batchBytes(x.stream), x.checked.TimeStamp)
	switch {
	case err != nil:
		return err
	case len(batch.Lines) > 0:
		if err := x.publish(batch); err != nil {
			return err
		}
	case unsent > 0:
		return errors.New("the stream acknowledged some and did not deliver them")
	}
	if !x.drained && !batch.More {
		x.drained = true
		x.upkeep()
	}
	return nil
}

func (x *exchange) publish(batch ledger.OutboxBatch) error {
	subject, data, err := x.message(batch.Lines)
	if err != nil {
		return err
	}
	// Sidecars that repair a stream together send the same batches, of which it keeps one.
	ack, err := x.js.Publish(x.ctx, subject, data, jetstream.WithMsgID(fmt.Sprintf("%x", sha256.Sum256(data))))
	if err != nil {
		return err
	}
	if x.awaited, x.sent = ack.Sequence, batch.Last; x.at.Seq >= x.awaited {
		return errors.New("the stream took them for a repeat of a message that it no longer has")
	}
	return nil
}

// hasNewCheckpoints reports whether the sidecar's own have changed since the last
// call, as they do when they forget an erased conversation.
func (x *exchange) hasNewCheckpoints() bool {
	last := x.ownCheckpoints
	x.ownCheckpoints = x.member.Checkpoints()
	return !maps.Equal(last, x.ownCheckpoints)
}

// upkeep has the checkpoints looked after. Until the outbox is drained, the log
// may hold old events that the fleet lacks, and so must not be folded for all.
func (x *exchange) upkeep() {
	if x.drained {
		trySend(x.checkpoints.complete, x.complete)
	}
}
