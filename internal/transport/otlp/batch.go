package otlp

import (
	"fmt"

	"cadmas/internal/contract"
)

// These bound what one span can make a decoder do.
const (
	maxDepth      = 64
	maxAttributes = 1 << 14
)

var errTooDeep = fmt.Errorf("values are nested more than %d deep", maxDepth)

// namespaceKey is the attribute of a resource that names its namespace.
const namespaceKey = "cadmas.namespace"

// batch collects the spans of a request.
type batch struct {
	wire wireSpan
	// namespace is that of the resource that is being read.
	namespace string
	spans     []*span
	size      int
	invalid   int
}

var errTooMany = contract.RequestTooLarge.Errorf("the request has more spans than can be held; send at most 10,000 at a time")

// begin returns an empty span to decode into, and end keeps what matters of it.
func (b *batch) begin() *wireSpan {
	b.wire = wireSpan{attributes: b.wire.attributes[:0], events: b.wire.events[:0]}
	return &b.wire
}

func (b *batch) end() error {
	s := b.wire.reduce()
	if s == nil {
		b.invalid++
		return nil
	}
	s.namespace = b.namespace
	if b.spans, b.size = append(b.spans, s), b.size+s.size(); b.size > maxHeld/2 {
		return errTooMany
	}
	return nil
}

func (w *wireSpan) add(a attribute) {
	if len(w.attributes)+len(w.events) < maxAttributes {
		w.attributes = append(w.attributes, a)
	}
}
