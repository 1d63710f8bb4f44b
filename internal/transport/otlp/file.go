package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"cadmas/internal/contract"
)

// NewAssembler returns an assembler for files. A session's steps can reach deliver in
// several parts, and twice. The traces of an adapter's runs are read like any other.
func NewAssembler(deliver func(contract.Steps) error) *Assembler {
	a := newAssembler()
	a.deliver = deliver
	return a
}

// Decode reads any number of JSON values: OTLP, what Jaeger's page and API give, or
// steps as they are posted. It returns an error if it finds none of these.
func (a *Assembler) Decode(in io.Reader) error {
	d := jsonDecoder{jsonReader: newJSONReader(in), batch: &batch{}, file: a}
	for n := 1; d.PeekKind() == '{' || d.PeekKind() == '['; n++ {
		if d.document(); d.err != nil {
			return fmt.Errorf("JSON value %d: %w", n, d.err)
		}
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("expected a JSON object after byte %d: %w", d.InputOffset(), cmp.Or(err, ErrUnknownFormat))
	}
	if !d.known {
		return ErrUnknownFormat
	}
	return nil
}

// ErrUnknownFormat says that JSON holds neither spans nor steps.
var ErrUnknownFormat = errors.New("it holds no spans and no steps")

// take empties a batch, and makes room once there is none.
func (a *Assembler) take(b *batch) error {
	a.add(b, time.Time{})
	b.spans, b.size, b.invalid = b.spans[:0], 0, 0
	if a.waiting.size <= maxHeld {
		return nil
	}
	return a.flush(false)
}

// Finish delivers all that is held.
func (a *Assembler) Finish() error { return a.flush(true) }

func (a *Assembler) flush(all bool) error {
	for _, steps := range a.collect(time.Time{}, all) {
		if err := steps.Validate(); err != nil {
			a.refuse(steps, err)
		} else if err := a.deliver(steps); err != nil {
			return err
		}
	}
	return nil
}
