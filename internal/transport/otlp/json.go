package otlp

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"cadmas/internal/contract"
)

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonReader walks JSON as it streams by. After its first error it reads nothing more.
type jsonReader struct {
	*jsontext.Decoder
	err error
	// texts holds what text has returned.
	texts []byte
}

func newJSONReader(in io.Reader) *jsonReader {
	return &jsonReader{Decoder: jsontext.NewDecoder(in, lenient...)}
}

func (r *jsonReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// enter reads the start of an array or an object, and skips any other value.
func (r *jsonReader) enter(bracket jsontext.Kind) bool {
	if r.StackDepth() > 4*maxDepth { // an AnyValue takes up to four levels
		r.fail(errTooDeep)
	} else if r.err == nil && r.PeekKind() != bracket {
		r.fail(r.SkipValue())
		return false
	}
	return r.token()
}

func (r *jsonReader) token() bool {
	if r.err == nil {
		_, r.err = r.ReadToken()
	}
	return r.err == nil
}

// elements calls read for each element of an array, which it must consume.
func (r *jsonReader) elements(read func()) {
	if r.enter('[') {
		for r.err == nil && r.PeekKind() != ']' {
			read()
		}
		r.token()
	}
}

// members yields the keys of an object, and skips each value that the loop leaves unread.
func (r *jsonReader) members(yield func(key []byte) bool) {
	if !r.enter('{') {
		return
	}
	for r.err == nil && r.PeekKind() != '}' {
		key := r.text()
		before := r.InputOffset()
		if r.err != nil || !yield(key) {
			return
		}
		if r.err == nil && r.InputOffset() == before {
			r.err = r.SkipValue()
		}
	}
	r.token()
}

// text returns a string's content, nothing for null, and any other value as JSON.
func (r *jsonReader) text() []byte {
	value, err := r.ReadValue()
	if r.fail(err); r.err != nil || value[0] == 'n' {
		return nil
	}
	if len(value) > cap(r.texts)-len(r.texts) {
		r.texts = make([]byte, 0, max(len(value), min(2*cap(r.texts), 64<<10), 256))
	}
	start := len(r.texts)
	switch {
	case value[0] != '"':
		r.texts = append(r.texts, value...)
	case bytes.IndexByte(value, '\\') < 0:
		r.texts = append(r.texts, value[1:len(value)-1]...)
	default:
		r.texts, _ = jsontext.AppendUnquote(r.texts, value) // it mends invalid UTF-8
	}
	return slices.Clip(r.texts[start:])
}

func (r *jsonReader) integer() int64 {
	n, _ := strconv.ParseInt(string(r.text()), 10, 64)
	return n
}

// id reads hexadecimal digits. Jaeger leaves out a trace's upper half if it is zero.
func (r *jsonReader) id(size int) []byte {
	digits := r.text()
	if len(digits) == size {
		digits = append(bytes.Repeat([]byte("0"), size), digits...)
	}
	id, err := hex.AppendDecode(nil, digits)
	if err != nil {
		return []byte("invalid")
	}
	return id
}

func is(key []byte, names ...string) bool { return slices.Contains(names, string(key)) }

// jsonDecoder reads OTLP JSON. With an assembler, it reads a file of any size: Jaeger's
// own JSON and steps too, all of which it hands on as it goes.
type jsonDecoder struct {
	*jsonReader
	*batch
	file *Assembler
	// known says that the input had one of these shapes.
	known bool
}

func (b *batch) decodeJSON(request []byte) error {
	d := jsonDecoder{jsonReader: newJSONReader(bytes.NewBuffer(request)), batch: b}
	if d.PeekKind() != '{' {
		return errors.New("it is not a JSON object")
	}
	d.document()
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		d.fail(errors.New("something follows its JSON object; send one request at a time"))
	}
	return d.err
}

// document descends to the spans through whatever wraps them.
func (d *jsonDecoder) document() {
	if d.PeekKind() == '[' {
		d.elements(d.document)
		return
	}
	var steps contract.Steps
	for key := range d.members {
		switch string(key) {
		case "resourceSpans", "resource_spans", "batches":
			d.known = true
			d.elements(d.resourceSpans)
		case "result", "data":
			d.document()
		case "spans":
			d.known = true
			d.elements(d.span)
		case "namespace", "session", "specialists", "steps":
			into := map[string]any{"namespace": &steps.Namespace, "session": &steps.Session, "specialists": &steps.Specialists, "steps": &steps.Steps}
			if d.file != nil {
				d.fail(json.UnmarshalDecode(d.Decoder, into[string(key)]))
			}
		}
	}
	if steps.Steps != nil && d.err == nil {
		d.known = true
		if d.fail(steps.Validate()); d.err == nil {
			d.fail(d.file.deliver(steps))
		}
	}
}

func (d *jsonDecoder) resourceSpans() {
	first := len(d.spans)
	d.namespace = ""
	for key := range d.members {
		if is(key, "scopeSpans", "scope_spans") {
			d.document()
		} else if is(key, "resource") {
			resource := d.begin()
			for key := range d.members {
				if is(key, "attributes") {
					d.attributes(resource)
				}
			}
			d.namespace = name(resource.get(namespaceKey))
		}
	}
	for _, s := range d.spans[first:] { // the resource may have come last
		s.namespace = d.namespace
	}
}

func (d *jsonDecoder) span() {
	var duration int64
	w := d.begin()
	for key := range d.members {
		switch string(key) {
		case "traceId", "trace_id", "traceID":
			w.trace = d.id(len(traceID{}))
		case "spanId", "span_id", "spanID":
			w.id = d.id(len(spanID{}))
		case "parentSpanId", "parent_span_id":
			w.parent = d.id(len(spanID{}))
		case "name", "operationName":
			w.name = d.text()
		case "startTimeUnixNano", "start_time_unix_nano":
			w.start = d.integer()
		case "endTimeUnixNano", "end_time_unix_nano":
			w.end = d.integer()
		case "flags":
			w.remoteParent = d.integer()&remoteParent == remoteParent
		case "attributes", "tags":
			d.attributes(w)
		case "events", "logs":
			d.elements(func() { d.event(w) })
		case "status":
			for key := range d.members {
				w.failed = w.failed || (is(key, "code") && is(d.text(), "2", "STATUS_CODE_ERROR"))
			}
		case "startTime": // this and the next two are Jaeger's
			w.start = 1000 * d.integer()
		case "duration":
			duration = 1000 * d.integer()
		case "references":
			d.elements(func() { d.reference(w) })
		}
	}
	if duration > 0 {
		w.end, w.failed = w.start+duration, is(w.get("otel.status_code"), "ERROR")
	}
	if d.err == nil {
		d.fail(d.end())
	}
	if d.file != nil {
		d.fail(d.file.take(d.batch))
	}
}

func (d *jsonDecoder) reference(w *wireSpan) {
	var id []byte
	isParent := false
	for key := range d.members {
		if is(key, "spanID") {
			id = d.id(len(spanID{}))
		} else if is(key, "refType") {
			isParent = is(d.text(), "CHILD_OF")
		}
	}
	if isParent && w.parent == nil {
		w.parent = id
	}
}

func (d *jsonDecoder) event(w *wireSpan) {
	var name []byte
	first := len(w.attributes)
	for key := range d.members {
		if is(key, "name") {
			name = d.text()
		} else if is(key, "attributes", "fields") {
			d.attributes(w)
		}
	}
	if name == nil { // Jaeger has it among the fields
		name = (&wireSpan{attributes: w.attributes[first:]}).get("event")
	}
	w.endEvent(name, first)
}

func (d *jsonDecoder) attributes(w *wireSpan) {
	d.elements(func() {
		var a attribute
		for key := range d.members {
			if is(key, "key") {
				a.key = d.text()
			} else if is(key, "value") {
				a.value = d.value(false)
			}
		}
		w.add(a)
	})
}

// value returns an AnyValue as JSON, except for a string that need not be quoted.
func (d *jsonDecoder) value(quoted bool) (out []byte) {
	if d.PeekKind() != '{' { // Jaeger's values are bare
		return d.text()
	}
	for key := range d.members {
		switch string(key) {
		case "stringValue", "string_value":
			if out = d.text(); quoted {
				out, _ = jsontext.AppendQuote(nil, out)
			}
		case "intValue", "int_value", "doubleValue", "boolValue":
			out = d.text()
		case "arrayValue":
			out = d.list('[', func() []byte { return d.value(true) }, ']')
		case "kvlistValue":
			out = d.list('{', d.pair, '}')
		}
	}
	if len(out) == 0 && quoted {
		return []byte("0")
	}
	return out
}

func (d *jsonDecoder) pair() []byte {
	name, value := []byte(`""`), []byte("0")
	for key := range d.members {
		if is(key, "key") {
			name, _ = jsontext.AppendQuote(nil, d.text())
		} else if is(key, "value") {
			value = d.value(true)
		}
	}
	return slices.Concat(name, []byte(":"), value)
}

func (d *jsonDecoder) list(opening byte, entry func() []byte, closing byte) []byte {
	out := []byte{opening}
	for key := range d.members {
		if is(key, "values") {
			d.elements(func() { out = append(append(out, entry()...), ',') })
		}
	}
	return closeWith(out, closing)
}
