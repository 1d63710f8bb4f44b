package regextagger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseRules reads a file with a rules list in each of its documents.
func parseRules(data []byte) (rules []Rule, _ error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%w; indent with spaces, and put a pattern in single quotes", err)
		}
		root := document.Content[0]
		if isEmpty(root) {
			continue
		}
		if root.Kind != yaml.MappingNode || len(root.Content) != 2 || root.Content[0].Value != "rules" || root.Content[1].Kind != yaml.SequenceNode {
			return nil, fmt.Errorf("line %d: the file must hold only rules:, with a list of rules under it", root.Line)
		}
		var more []Rule
		if err := root.Content[1].Decode(&more); err != nil {
			return nil, err
		}
		rules = append(rules, more...)
	}
	if len(rules) == 0 {
		return nil, errors.New("it holds no rules: add some, or take it out of files")
	}
	return rules, nil
}

var (
	curlyQuoted = regexp.MustCompile(`^[“„‘].+[”“’]$`)
	spellings   = map[reflect.Kind]string{
		reflect.String:  "text",
		reflect.Bool:    "true or false",
		reflect.Int:     "a whole number, without quotes",
		reflect.Float64: "a number such as 2.5, without quotes",
		reflect.Slice:   "a list such as [one, two]",
		reflect.Map:     "a map such as {name: value}",
	}
)

// UnmarshalYAML refuses what would silently change a rule's meaning. A condition
// that was left empty, for one, would make the rule fire on every task.
func (r *Rule) UnmarshalYAML(node *yaml.Node) error {
	wrong := func(at *yaml.Node, format string, args ...any) error {
		return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: ", at.Line) + fmt.Sprintf(format, args...)}}
	}
	var given map[string]yaml.Node
	if node.Kind != yaml.MappingNode {
		return wrong(node, "a rule must be a map such as {skill: billing, words: [refund]}")
	} else if err := node.Decode(&given); err != nil {
		return err
	}
	var names []string
	for field, target := range reflect.ValueOf(r).Elem().Fields() {
		name := field.Tag.Get("yaml")
		names = append(names, name)
		value, ok := given[name]
		delete(given, name)
		switch {
		case !ok:
		case isEmpty(&value):
			return wrong(&value, "a rule's %s is empty: fill it in or remove it", name)
		case hasCurlyQuotes(&value):
			return wrong(&value, "a rule's %s is in curly quotes: use straight ones", name)
		case value.Decode(target.Addr().Interface()) != nil:
			return wrong(&value, "a rule's %s must be %s", name, spellings[target.Kind()])
		}
	}
	for name, value := range given {
		return wrong(&value, "a rule has no field %q: use %s", name, strings.Join(names, ", "))
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func isEmpty(n *yaml.Node) bool {
	return isNull(n) || n.Value == "" && !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return !isNull(item) })
}

func hasCurlyQuotes(n *yaml.Node) bool {
	return curlyQuoted.MatchString(n.Value) || slices.ContainsFunc(n.Content, hasCurlyQuotes)
}
