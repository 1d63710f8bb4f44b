package fleet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The subjects of the log stream, after the prefix. A sidecar passes over any other.
const (
	// eventsSubject carries events, as lines of JSON.
	eventsSubject = "log.events"
	// The messages on these two are empty; see snapshots.go.
	claimsSubject    = "log.claims"
	snapshotsSubject = "log.snapshots"
)

const (
	// checkEvery is how often a sidecar compares its cursor with the stream.
	checkEvery = 5 * time.Second
	// checksPerUpkeep spaces out the looks at the snapshots.
	checksPerUpkeep = 60
)

// exchange reads the log stream and feeds it from the outbox. One parcel is
// under way at a time, and events that come in meanwhile share the next.
type exchange struct {
	*Fleet
	*session
	stream    jetstream.Stream
	snapshots *snapshots

	at cursor
	// awaited is the message that must be read before more is sent: at first the
	// stream's last, since the outbox may be in there, and then each parcel.
	awaited uint64
	// sent is the end of the last parcel.
	sent string
	// drained says that the outbox has been sent to its end in this session.
	drained bool
	// checked is the stream at the last check, and the cursor then.
	checked   *jetstream.StreamInfo
	checkedAt cursor
	// complete is the servers' time up to which the stream has been read.
	complete time.Time
}

func (f *Fleet) exchangeEvents(s *session) (err error) {
	x := &exchange{Fleet: f, session: s}
	if err := x.resume(); err != nil {
		return err
	}
	deliveries, err := s.follow(x.stream, x.at.Seq)
	if err != nil {
		return err
	}
	s.start(x.snapshots.run)
	if f.status.mend(eventsPart) {
		f.Log.Info("joined the fleet", "stream", x.checked.Config.Name, "unread", x.checked.State.LastSeq-x.at.Seq, "unsent", f.member.Unsent())
	}
	for checks, tick := 0, time.Tick(checkEvery); err == nil; {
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
			if err, checks = x.check(len(deliveries) == 0), checks+1; checks%checksPerUpkeep == 0 {
				x.upkeep()
			}
		}
	}
	return err
}

// openLog sets no limit on the stream, which only snapshots may shorten.
func (f *Fleet) openLog(ctx context.Context) (jetstream.Stream, error) {
	return f.openStream(ctx, "log", jetstream.StreamConfig{Description: "Events since the snapshots", Compression: jetstream.S2Compression})
}

// resume finds where to read on. A sidecar that is new to the stream, or finds
// that it has lost messages, reads all of it and then sends what it lacks.
func (x *exchange) resume() (err error) {
	if x.stream, err = x.openLog(x.ctx); err != nil {
		return err
	}
	known, err := x.member.Cursor(&x.at)
	if err != nil {
		return err
	}
	intact, err := holds(x.ctx, x.stream, x.at)
	if err != nil {
		return err
	}
	if x.snapshots, err = x.openSnapshots(x.session); err != nil {
		return err
	}
	shared, err := x.snapshots.adopt(!known)
	if err != nil {
		return err
	}
	if !intact {
		x.Log.Warn("the fleet's stream has lost messages, so this sidecar compares its whole log with it")
	}
	if !known || !intact {
		if err := x.startOver(shared); err != nil {
			return err
		}
	}
	x.note(x.stream.CachedInfo())
	x.awaited = x.checked.State.LastSeq
	return nil
}

// startOver offers checkpoints before events, or another sidecar could fold those
// events into a snapshot that lacks all that came before them.
func (x *exchange) startOver(shared map[string]int64) error {
	if err := x.snapshots.offer(shared); err != nil {
		return err
	}
	if err := x.member.Requeue(); err != nil {
		return err
	}
	x.at = cursor{}
	return x.member.Receive(nil, x.at)
}

// note takes in the state of the stream.
func (x *exchange) note(info *jetstream.StreamInfo) {
	if first := info.State.FirstSeq; first > x.at.Seq+1 && x.checked == nil {
		x.at = cursor{Seq: first - 1} // the snapshots hold what was purged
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
	x.note(info)
	return nil
}

// receive stores a message, and in the same commit those that are ready behind it.
func (x *exchange) receive(d delivery, more <-chan delivery) error {
	var lines []byte
	announced := false
	for {
		switch d.Subject() {
		case x.subject(eventsSubject):
			lines = append(lines, d.Data()...)
		case x.subject(snapshotsSubject):
			announced = true
		}
		if len(more) == 0 || len(lines) >= messageBytes {
			break
		}
		d = <-more
	}
	if err := x.member.Receive(lines, d.at); err != nil {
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
	// The margin of one step lets a parcel arrive before a snapshot can pass it.
	oldest := x.checked.TimeStamp.Add(-x.member.Horizon() - x.member.Step())
	parcel, err := x.member.Pack(x.sent, x.parcelBytes(), oldest)
	switch {
	case err != nil:
		return err
	case len(parcel.Lines) > 0:
		// Sidecars that mend a stream together send the same parcels, of which it keeps one.
		ack, err := x.js.Publish(x.ctx, x.subject(eventsSubject), parcel.Lines, jetstream.WithMsgID(fmt.Sprintf("%x", sha256.Sum256(parcel.Lines))))
		if err != nil {
			return err
		}
		if x.awaited, x.sent = ack.Sequence, parcel.Last; x.at.Seq >= x.awaited {
			return errors.New("the stream took them for a repeat of a message that it no longer has")
		}
	case unsent > 0:
		return errors.New("the stream acknowledged some and did not deliver them")
	}
	if !x.drained && !parcel.More {
		x.drained = true
		x.upkeep()
	}
	return nil
}

// parcelBytes leaves room for headers under the server's limit.
func (f *Fleet) parcelBytes() int { return min(messageBytes, int(f.Broker.Conn.MaxPayload()/2)) }

// upkeep has the snapshots looked after. Until the outbox is drained, the log
// may hold old events that the fleet lacks, and so must not be folded for all.
func (x *exchange) upkeep() {
	if x.drained {
		x.snapshots.wake(x.complete)
	}
}
