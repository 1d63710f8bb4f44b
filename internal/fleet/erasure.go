package fleet

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A sidecar that reads an erasure, or a late copy of what one covered, notes that
// the streams hold erased text up to that message. One of the sidecars then claims
// the work, replaces the messages that hold any, and tells the others.

const (
	// An empty message on erasingSubject claims the work. One on erasedSubject has
	// the number of the message up to which it has been done.
	erasingSubject = "log.erasing"
	erasedSubject  = "log.erased"

	// After a claim there is a pause of a second for each erasedPerSecond bytes of the stream.
	erasedPerSecond = 1 << 20
	// maxOverwrites bounds the messages that one pass has the servers overwrite.
	// For each they write a block of up to 8 MiB anew. A message that is only
	// deleted stays in its block until the whole block goes.
	maxOverwrites = 1000
)

// progress is how far the log stream has been read, and what that has left to do.
type progress struct {
	cursor
	// Unerased is the number of the last message that may call for an erasure in the streams, or 0.
	Unerased uint64 `json:"unerased,omitempty"`
}

// noteErasures takes in a message and the events that it carries.
func (x *exchange) noteErasures(d delivery, lines []byte) {
	switch kept, erases := x.member.WithoutErased(lines); {
	case erases || len(kept) < len(lines):
		x.unerased = d.at.Seq
	case d.Subject() == x.subject(erasingSubject):
		x.erasing = d.at.Time
	case d.Subject() == x.subject(erasedSubject):
		if done, _ := strconv.ParseUint(string(d.Data()), 10, 64); done >= x.unerased {
			x.unerased = 0
		}
	}
}

// wakeEraser has the streams looked after, if that is due.
func (x *exchange) wakeEraser() {
	pause := time.Duration(x.checked.State.Bytes/erasedPerSecond) * time.Second
	if x.unerased != 0 && x.drained && x.checked.TimeStamp.After(x.erasing.Add(pause)) {
		trySend(x.eraser.due, x.unerased)
	}
}

// eraser takes erased text out of the streams.
type eraser struct {
	link
	due chan uint64
	// claimed is the last claim that this sidecar won, so that it can try again.
	claimed    string
	overwrites int
}

// run outlives its failures, since events flow without it.
func (e *eraser) run() error {
	for {
		select {
		case <-e.ctx.Done():
			return nil
		case upTo := <-e.due:
			err := e.erase(upTo)
			if err != nil {
				err = fmt.Errorf("erased text is still in the streams: %w", err)
			}
			e.report(e.ctx, erasurePart, err, "an erasure failed, and will be tried again")
		}
	}
}

func (e *eraser) erase(upTo uint64) error {
	if won, err := e.claim(e.ctx, erasingSubject, fmt.Sprint("erase-", upTo), &e.claimed); !won {
		return err
	}
	if err := e.openLog(); err != nil {
		return err
	}
	decisions, err := e.openDecisions(e.ctx)
	if err != nil {
		return err
	}
	e.overwrites = 0
	err = readAll(e.ctx, decisions, "", func(d delivery) error {
		if shared, _ := unpack(d.Data()); slices.ContainsFunc(shared, e.member.IsErased) {
			return e.remove(decisions, d) // whoever needs the others in it asks for them
		}
		return nil
	})
	if err != nil {
		return err
	}
	e.overwrites = 0
	err = readAll(e.ctx, e.stream, "", func(d delivery) error {
		if d.at.Seq > upTo {
			return errDone
		}
		return e.replace(d)
	})
	if err != nil {
		return err
	}
	_, err = e.js.Publish(e.ctx, e.subject(erasedSubject), strconv.AppendUint(nil, upTo, 10))
	return err
}

// replace sends a message's other events again before it removes one with erased text.
func (e *eraser) replace(d delivery) error {
	lines, err := e.eventsIn(d)
	if err != nil {
		return err
	}
	kept, _ := e.member.WithoutErased(lines)
	if bytes.Equal(kept, lines) {
		return nil
	}
	if len(kept) > 0 {
		subject, data, err := e.message(kept)
		if err == nil {
			_, err = e.js.Publish(e.ctx, subject, data, jetstream.WithMsgID(fmt.Sprintf("%d-%x", d.at.Seq, sha256.Sum256(data))))
		}
		if err != nil {
			return err
		}
	}
	if info := e.largeEvent(d); info != nil {
		defer e.objects.remove(e.ctx, info)
	}
	return e.remove(e.stream, d)
}

func (e *eraser) remove(stream jetstream.Stream, d delivery) error {
	e.overwrites++
	return removeMessage(e.ctx, stream, d.at.Seq, e.overwrites <= maxOverwrites)
}
