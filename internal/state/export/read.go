package export

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

// maxLine is above the longest line that an export can have: an agent's.
const maxLine = 2 * contract.MaxRequestBytes

// reader takes an export line by line.
type reader struct {
	rules        fold.Rules
	begun, ended bool
	whole        []Namespace
	cells        int

	// The namespace that has begun and has not had its checksum, if open.State is set.
	name  string
	open  fold.Decoder
	first int
	sum   hash.Hash
}

// Read returns all that a file holds, or the first problem with it.
func Read(in io.Reader, rules fold.Rules) ([]Namespace, error) {
	// Windows PowerShell saves a program's output as UTF-16.
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	r, number := reader{rules: rules}, 0
	for lines.Scan() && lines.Err() == nil {
		number++
		if err := r.read(number, bytes.TrimSpace(lines.Bytes())); err != nil {
			return nil, contract.InvalidExport.Errorf("line %d: %v", number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, contract.InvalidExport.Errorf("line %d: it is longer than %d MiB, as no line of an export is", number+1, maxLine>>20)
	case err != nil:
		return nil, contract.InvalidExport.Errorf("line %d: it did not arrive whole: %v", number+1, err)
	case !r.begun:
		return nil, contract.InvalidExport.Errorf("the file is empty; give one that `sidecar export` wrote")
	case !r.ended:
		return nil, contract.InvalidExport.Errorf("line %d: the file stops here, before its end line; export or copy it again", number)
	}
	return r.whole, nil
}

func (r *reader) read(number int, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	var line entry
	err := json.Unmarshal(text, &line)
	switch {
	case !r.begun && line.Type != headerType:
		return fmt.Errorf("an export starts with a JSON object of the type %q, on one line; give a file that `sidecar export` wrote", headerType)
	case err != nil:
		return fmt.Errorf("it is not one whole JSON object (%w); export or copy the file again", err)
	case r.ended:
		return errors.New("the file goes on after its end line; import one export at a time")
	case !r.begun:
		return r.begin(line.Data)
	case r.open.State != nil:
		return r.readInside(line)
	case line.Type == namespaceType:
		r.first = number
		return r.openNamespace(line)
	case line.Type == endType:
		r.ended = true
		return nil
	}
	return fmt.Errorf("a line of the type %.40q cannot stand outside a namespace; keep the lines in their order", line.Type)
}

func (r *reader) begin(data []byte) error {
	var h header
	if json.Unmarshal(data, &h) != nil || h.Format < 1 {
		return errors.New("the header has no whole number as its format; give a file that `sidecar export` wrote")
	}
	if h.Format > format {
		return fmt.Errorf("the export has format %d, and this sidecar reads up to %d; upgrade the sidecar", h.Format, format)
	}
	r.begun = true
	return nil
}

func (r *reader) openNamespace(line entry) error {
	var s summary
	if err := json.Unmarshal(line.Data, &s); err != nil {
		return fmt.Errorf("its data cannot be read: %w", err)
	}
	switch err := (contract.Namespace{Name: s.Name, Mode: s.Mode, Share: s.Share}).Validate(); {
	case err != nil:
		return err
	case len(r.whole) == contract.MaxNamespaces:
		return fmt.Errorf("it passes the limit of %d namespaces", contract.MaxNamespaces)
	case slices.ContainsFunc(r.whole, func(n Namespace) bool { return n.Name == s.Name }):
		return fmt.Errorf("namespace %q is in the file twice; keep one", s.Name)
	}
	state := fold.New(r.rules)
	state.Brake, state.FirstOutcome = s.Named(""), s.FirstOutcome
	for agent := range s.Seen {
		state.Seen[agent] = true
	}
	r.name, r.open, r.sum = s.Name, fold.Decoder{State: state}, sha256.New()
	return line.addTo(r.sum)
}

// readInside passes over a type that it does not know, which a later version may add.
func (r *reader) readInside(line entry) error {
	switch line.Type {
	case checksumType:
		return r.closeNamespace(line.Data)
	case headerType, namespaceType, endType:
		return fmt.Errorf("namespace %q, from line %d, has not had its checksum; export or copy the file again", r.name, r.first)
	}
	err := line.addTo(r.sum)
	for kind, name := range fold.ExportedRecords {
		if name == line.Type && err == nil {
			err = r.open.Decode(kind, line.Data)
		}
	}
	if err != nil {
		return fmt.Errorf("its data cannot be read: %w", err)
	}
	if r.cells+r.open.Cells() > contract.MaxCells {
		return fmt.Errorf("it passes the limit of %d cells", contract.MaxCells)
	}
	return nil
}

func (r *reader) closeNamespace(data []byte) error {
	var sum string
	if json.Unmarshal(data, &sum) != nil || sum != hex.EncodeToString(r.sum.Sum(nil)) {
		return fmt.Errorf("namespace %q, from line %d, does not match its checksum, so a line was changed, moved or lost; import the file as it was exported",
			r.name, r.first)
	}
	r.whole, r.cells = append(r.whole, Namespace{r.name, r.open.State}), r.cells+r.open.State.Cells()
	r.open = fold.Decoder{}
	return nil
}
