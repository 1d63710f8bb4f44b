package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// MaxLabels keeps a context coarse: every further label splits the evidence.
const MaxLabels = 8

// paperLabels lists the values of the paper's three labels, in their order.
var paperLabels = map[string][]string{
	"difficulty": {"easy", "medium", "hard"},
	"dependency": {"isolated", "chained"},
	"tool_use":   {"no", "yes"},
}

// Control characters cannot occur in a label, so they can delimit them.
const (
	endOfName  = "\x1f"
	endOfLabel = "\x1e"
)

// Context is a small set of labels, the paper's bucket z. Equal contexts
// compare equal with ==. The zero value is the bucket with no labels.
type Context struct {
	key string
}

// NewContext returns the context with these labels. Case, outer spaces and how
// an accent is encoded do not matter, and true and false mean yes and no.
func NewContext(labels map[string]string) (Context, error) {
	if len(labels) > MaxLabels {
		return Context{}, fmt.Errorf("has %d labels, and the limit is %d", len(labels), MaxLabels)
	}
	clean := make([]label, 0, MaxLabels)
	for name, value := range labels {
		clean = append(clean, cleanLabel(name, value))
	}
	slices.SortFunc(clean, func(a, b label) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.value, b.value)) })
	key := make([]byte, 0, 128)
	for i, l := range slices.Compact(clean) {
		if err := l.check(); err != nil {
			return Context{}, err
		}
		if i > 0 && clean[i-1].name == l.name {
			return Context{}, fmt.Errorf("gives %s as both %q and %q; keep one", l.name, clean[i-1].value, l.value)
		}
		key = append(key, l.key()...)
	}
	return Context{string(key)}, nil
}

type label struct{ name, value string }

func (l label) key() string { return l.name + endOfName + l.value + endOfLabel }

func cleanLabel(name, value string) label {
	l := label{spelling(name), spelling(value)}
	switch l.value {
	case "true":
		l.value = "yes"
	case "false":
		l.value = "no"
	}
	return l
}

func (l label) check() error {
	if l.name == "" || l.value == "" || strings.ContainsFunc(l.name+l.value, unicode.IsControl) {
		return fmt.Errorf("has the label %q with the value %q; both need text, on one line", l.name, l.value)
	}
	if allowed, ok := paperLabels[l.name]; ok && !slices.Contains(allowed, l.value) {
		return fmt.Errorf("gives %s as %q; use one of %s", l.name, l.value, strings.Join(allowed, ", "))
	}
	return nil
}

func spelling(text string) string { return norm.NFC.String(strings.ToLower(strings.TrimSpace(text))) }

// contextOf trusts its labels to be clean.
func contextOf(labels map[string]string) (c Context) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		c.key += label{name, labels[name]}.key()
	}
	return c
}

// all yields the labels in order of name.
func (c Context) all(yield func(name, value string) bool) {
	for label := range strings.SplitSeq(c.key, endOfLabel) {
		if name, value, ok := strings.Cut(label, endOfName); ok && !yield(name, value) {
			return
		}
	}
}

// Labels returns a new map of the context's labels.
func (c Context) Labels() map[string]string { return maps.Collect(c.all) }

// Includes reports whether c has every label of part.
func (c Context) Includes(part Context) bool {
	for label := range strings.SplitAfterSeq(part.key, endOfLabel) {
		if !strings.HasPrefix(c.key, label) && !strings.Contains(c.key, endOfLabel+label) {
			return false
		}
	}
	return true
}

// Compare orders contexts by their labels, as [strings.Compare] does strings.
func (c Context) Compare(other Context) int { return strings.Compare(c.key, other.key) }

// String lists the labels as name=value, in order of name.
func (c Context) String() string {
	text := strings.ReplaceAll(strings.TrimSuffix(c.key, endOfLabel), endOfLabel, ",")
	return strings.ReplaceAll(text, endOfName, "=")
}

// MarshalJSON writes the labels as an object.
func (c Context) MarshalJSON() ([]byte, error) { return json.Marshal(c.Labels()) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Context) UnmarshalJSON(data []byte) error {
	var labels map[string]string
	err := json.Unmarshal(data, &labels)
	if err == nil {
		*c, err = NewContext(labels)
	}
	return err
}

// steps returns the contexts one step away in one of the paper's labels.
func (c Context) steps() (near []Context) {
	for name, value := range c.all {
		values := paperLabels[name]
		at := slices.Index(values, value)
		for _, next := range []int{at - 1, at + 1} {
			if at >= 0 && next >= 0 && next < len(values) {
				near = append(near, c.with(label{name, values[next]}))
			}
		}
	}
	return near
}

// families returns c once for each of the user's own labels, with that label's
// value left open. Such values have no order, so every other member of a family
// is one step away.
func (c Context) families() (open []Context) {
	for name := range c.all {
		if paperLabels[name] == nil {
			open = append(open, c.with(label{name: name}))
		}
	}
	return open
}

// with returns c with another value for one of its labels.
func (c Context) with(changed label) (other Context) {
	for name, value := range c.all {
		if name == changed.name {
			value = changed.value
		}
		other.key += label{name, value}.key()
	}
	return other
}
