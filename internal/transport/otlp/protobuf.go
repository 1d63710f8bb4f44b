package otlp

import (
	"errors"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
)

// protoReader walks OTLP's messages where they lie. Decoding them into their
// generated types would copy every prompt, and let two bytes claim a whole struct.
type protoReader struct{ err error }

// field has the bytes of a string or a message, or else a number.
type field struct {
	bytes  []byte
	number uint64
}

func (r *protoReader) fields(message []byte) func(func(protowire.Number, field) bool) {
	return func(yield func(protowire.Number, field) bool) {
		for len(message) > 0 && r.err == nil {
			var f field
			number, wireType, n := protowire.ConsumeTag(message)
			switch message = message[max(n, 0):]; {
			case n < 0:
			case wireType == protowire.BytesType:
				f.bytes, n = protowire.ConsumeBytes(message)
			case wireType == protowire.VarintType:
				f.number, n = protowire.ConsumeVarint(message)
			case wireType == protowire.Fixed64Type:
				f.number, n = protowire.ConsumeFixed64(message)
			case wireType == protowire.Fixed32Type:
				var small uint32
				small, n = protowire.ConsumeFixed32(message)
				f.number = uint64(small)
			default:
				n = -1
			}
			if n < 0 {
				r.err = errors.New("it is not a protobuf ExportTraceServiceRequest")
			} else if message = message[n:]; !yield(number, f) {
				return
			}
		}
	}
}

// each visits the messages in one field.
func (r *protoReader) each(message []byte, wanted protowire.Number, visit func([]byte)) {
	for number, f := range r.fields(message) {
		if number == wanted {
			visit(f.bytes)
		}
	}
}

// decodeProtobuf reads an ExportTraceServiceRequest. The numbers are those of opentelemetry/proto/trace/v1.
func (b *batch) decodeProtobuf(request []byte) error {
	r := &protoReader{}
	r.each(request, 1, func(resourceSpans []byte) {
		b.namespace = ""
		r.each(resourceSpans, 1, func(resource []byte) {
			r.each(resource, 1, func(pair []byte) {
				if a := r.attribute(pair); string(a.key) == namespaceKey {
					b.namespace = name(a.value)
				}
			})
		})
		r.each(resourceSpans, 2, func(scopeSpans []byte) {
			r.each(scopeSpans, 2, func(span []byte) {
				if r.span(span, b.begin()); r.err == nil {
					r.err = b.end()
				}
			})
		})
	})
	return r.err
}

// remoteParent is the flags of a span whose parent is known to be in another process.
const remoteParent = 0x300

func (r *protoReader) span(message []byte, w *wireSpan) {
	for number, f := range r.fields(message) {
		switch number {
		case 1:
			w.trace = f.bytes
		case 2:
			w.id = f.bytes
		case 4:
			w.parent = f.bytes
		case 5:
			w.name = f.bytes
		case 7:
			w.start = int64(f.number)
		case 8:
			w.end = int64(f.number)
		case 9:
			w.add(r.attribute(f.bytes))
		case 11:
			var event []byte
			first := len(w.attributes)
			r.each(f.bytes, 2, func(name []byte) { event = name })
			r.each(f.bytes, 3, func(pair []byte) { w.add(r.attribute(pair)) })
			w.endEvent(event, first)
		case 15:
			for number, status := range r.fields(f.bytes) {
				w.failed = w.failed || (number == 3 && status.number == 2)
			}
		case 16:
			w.remoteParent = f.number&remoteParent == remoteParent
		}
	}
}

func (r *protoReader) attribute(pair []byte) (a attribute) {
	key, value := r.pair(pair)
	for number, f := range r.fields(value) {
		if number == 1 {
			return attribute{key, f.bytes}
		}
	}
	return attribute{key, r.appendValue(nil, value, 0)}
}

func (r *protoReader) pair(pair []byte) (key, value []byte) {
	for number, f := range r.fields(pair) {
		switch number {
		case 1:
			key = f.bytes
		case 2:
			value = f.bytes
		}
	}
	return key, value
}

// appendValue appends an AnyValue as JSON.
func (r *protoReader) appendValue(out, value []byte, depth int) []byte {
	if depth > maxDepth {
		r.err = errTooDeep
	}
	for number, f := range r.fields(value) {
		switch number {
		case 1:
			out, _ = jsontext.AppendQuote(out, f.bytes) // it mends invalid UTF-8
			return out
		case 2:
			return strconv.AppendBool(out, f.number != 0)
		case 3:
			return strconv.AppendInt(out, int64(f.number), 10)
		case 4:
			return strconv.AppendFloat(out, math.Float64frombits(f.number), 'g', -1, 64)
		case 5:
			out = append(out, '[')
			r.each(f.bytes, 1, func(element []byte) { out = append(r.appendValue(out, element, depth+1), ',') })
			return closeWith(out, ']')
		case 6:
			out = append(out, '{')
			r.each(f.bytes, 1, func(pair []byte) {
				key, value := r.pair(pair)
				out, _ = jsontext.AppendQuote(out, key)
				out = append(r.appendValue(append(out, ':'), value, depth+1), ',')
			})
			return closeWith(out, '}')
		}
	}
	return append(out, '0')
}

// closeWith ends a list in which a comma follows each entry.
func closeWith(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}
