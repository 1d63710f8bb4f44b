package core

import (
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
	clean := make(map[string]string, len(labels))
	for _, given := range slices.Sorted(maps.Keys(labels)) {
		name, value, err := cleanLabel(given, labels[given])
		if err != nil {
			return Context{}, err
		}
		if earlier, ok := clean[name]; ok && earlier != value {
			return Context{}, fmt.Errorf("gives %s as both %q and %q; keep one", name, earlier, value)
		}
		clean[name] = value
	}
	return contextOf(clean), nil
}

func cleanLabel(name, value string) (string, string, error) {
	name, value = spelling(name), spelling(value)
	switch value {
	case "true":
		value = "yes"
	case "false":
		value = "no"
	}
	if name == "" || value == "" || strings.ContainsFunc(name+value, unicode.IsControl) {
		return "", "", fmt.Errorf("has the label %q with the value %q; both need text, on one line", name, value)
	}
	if allowed, ok := paperLabels[name]; ok && !slices.Contains(allowed, value) {
		return "", "", fmt.Errorf("gives %s as %q; use one of %s", name, value, strings.Join(allowed, ", "))
	}
	return name, value, nil
}

func spelling(text string) string { return norm.NFC.String(strings.ToLower(strings.TrimSpace(text))) }

func contextOf(labels map[string]string) Context {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		key.WriteString(name + endOfName + labels[name] + endOfLabel)
	}
	return Context{key.String()}
}

// Labels returns a new map of the context's labels.
func (c Context) Labels() map[string]string {
	labels := map[string]string{}
	for label := range strings.SplitSeq(c.key, endOfLabel) {
		if name, value, ok := strings.Cut(label, endOfName); ok {
			labels[name] = value
		}
	}
	return labels
}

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
func (c Context) steps() []Context {
	var near []Context
	labels := c.Labels()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		values := paperLabels[name]
		at := slices.Index(values, labels[name])
		for _, next := range []int{at - 1, at + 1} {
			if at >= 0 && next >= 0 && next < len(values) {
				near = append(near, relabel(labels, name, values[next]))
			}
		}
	}
	return near
}

// families returns c once for each of the user's own labels, with that label's
// value left open. Such values have no order, so every other member of a family
// is one step away.
func (c Context) families() []Context {
	var open []Context
	labels := c.Labels()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if paperLabels[name] == nil {
			open = append(open, relabel(labels, name, ""))
		}
	}
	return open
}

func relabel(labels map[string]string, name, value string) Context {
	changed := maps.Clone(labels)
	changed[name] = value
	return contextOf(changed)
}
