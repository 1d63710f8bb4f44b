// Package audit finds the wrong turns in recorded conversations, with no running sidecar.
package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cadmas/core/conversation"
	"cadmas/core/mask"
	"cadmas/internal/contract"
	"cadmas/internal/transport/otlp"
)

// Source is where conversations are recorded.
type Source struct {
	// Files hold OTLP JSON, Jaeger's JSON or steps, and may be compressed with gzip.
	Files  []string
	Jaeger Jaeger
	Masker mask.Masker
	// Progress, if set, gets the bytes as they are read.
	Progress io.Writer
}

// Input is the conversations of a source. It holds them compressed, so that a hundred thousand fit in memory.
type Input struct {
	// Traces says what became of the source's spans.
	Traces   contract.TraceStatus
	sessions []*session
}

type session struct {
	namespace, name string
	began           int64
	steps           int
	parts           [][]byte
}

// Read reads a whole source. It returns an error if that holds no conversation.
func Read(ctx context.Context, from Source) (*Input, error) {
	in, byName := &Input{}, map[[2]string]*session{}
	assembler := otlp.NewAssembler(func(part contract.Steps) error {
		s := byName[[2]string{part.Namespace, part.Session}]
		if s == nil {
			s = &session{namespace: part.Namespace, name: part.Session}
			byName[[2]string{s.namespace, s.name}], in.sessions = s, append(in.sessions, s)
		}
		return s.add(part, from.Masker)
	})
	decode := func(r io.Reader) error { return assembler.Decode(watched{ctx, r, cmp.Or(from.Progress, io.Discard)}) }
	for _, path := range from.Files {
		if err := withFile(path, decode); errors.Is(err, otlp.ErrUnknownFormat) {
			return nil, fmt.Errorf("%s: %w; give OTLP JSON, a download from Jaeger, or a line of steps for each conversation", path, err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := cmp.Or(from.Jaeger.read(ctx, decode), assembler.Finish()); err != nil {
		return nil, err
	}
	if in.Traces = assembler.Status(); len(in.sessions) == 0 {
		problem := fmt.Sprintf("found no conversation in %s", english.Plural(in.Traces.Spans+in.Traces.Rejected, "span", ""))
		if in.Traces.Rejected > 0 {
			problem += fmt.Sprintf(", of which %d have ids that are not hexadecimal, as OTLP JSON requires", in.Traces.Rejected)
		}
		for _, note := range in.Traces.Notes {
			problem += fmt.Sprintf("\n%s: %s", english.Plural(note.Traces, "trace", ""), note.Detail)
		}
		return nil, errors.New(problem)
	}
	slices.SortStableFunc(in.sessions, func(a, b *session) int { return cmp.Compare(a.began, b.began) })
	return in, nil
}

// add keeps steps with their text masked, and with an id, so that teaching them twice counts once.
func (s *session) add(part contract.Steps, masker mask.Masker) error {
	for i := range part.Steps {
		step := &part.Steps[i]
		if step.Type == conversation.User || step.Type == conversation.Call {
			step.Text = masker.Text(step.Text)
		} else {
			step.Text, step.Question = "", step.Question || (step.Type == conversation.Reply && conversation.Asks(step.Text))
		}
		if s.steps++; step.Time == "" {
			step.ID = cmp.Or(step.ID, "step-"+strconv.Itoa(s.steps))
			continue
		}
		at := step.Time.Value().UnixNano()
		if s.began = min(cmp.Or(s.began, at), at); step.ID == "" {
			step.ID = fmt.Sprintf("%d-%d", at, i)
		}
	}
	encoded, err := json.Marshal(part)
	s.parts = append(s.parts, slices.Clone(s2.Encode(nil, encoded)))
	return err
}

func (s *session) unpack() contract.Steps {
	all := contract.Steps{Namespace: s.namespace, Session: s.name, Traced: true}
	for _, packed := range s.parts {
		var part contract.Steps
		encoded, _ := s2.Decode(nil, packed) // add made it
		_ = json.Unmarshal(encoded, &part)
		if all.Steps = append(all.Steps, part.Steps...); all.Specialists == nil {
			all.Specialists = part.Specialists
		}
	}
	return all
}

// Len is the number of conversations.
func (in *Input) Len() int { return len(in.sessions) }

// All yields the conversations, oldest first. Every step has an id, and may come twice.
func (in *Input) All() iter.Seq[contract.Steps] {
	return func(yield func(contract.Steps) bool) {
		for _, s := range in.sessions {
			if !yield(s.unpack()) {
				return
			}
		}
	}
}

var recorded = regexp.MustCompile(`"(resourceSpans|resource_spans|traceID)"\s*:|"steps"\s*:\s*\[\s*\{[^}]*"type"`)

// Recognizes reports whether a file begins like one that [Read] takes.
func Recognizes(path string) (ok bool) {
	_ = withFile(path, func(r io.Reader) error { // whoever reads the file next reports the error
		start, err := io.ReadAll(io.LimitReader(r, 16<<10))
		ok = recorded.Match(start)
		return err
	})
	return ok
}

// withFile gives use a file's text, whatever its compression and byte order mark.
func withFile(path string, use func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	var r io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(r); err != nil {
			return err
		}
	}
	return use(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

// watched is a reader that reports its progress, and stops with its context.
type watched struct {
	ctx      context.Context
	from     io.Reader
	progress io.Writer
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	_, _ = w.progress.Write(p[:n])
	return n, cmp.Or(w.ctx.Err(), err)
}
