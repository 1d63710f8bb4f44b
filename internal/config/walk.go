package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"go.yaml.in/yaml/v3"

	"cadmas/internal/spelling"
)

// walker copies YAML into settings.
type walker struct {
	loaded *Loaded
	origin func(*yaml.Node) string
}

func (w walker) errorf(n *yaml.Node, key, format string, args ...any) error {
	if key == "" {
		return fmt.Errorf("%s: %s", w.origin(n), fmt.Sprintf(format, args...))
	}
	return fmt.Errorf("%s: %s: %s", w.origin(n), key, fmt.Sprintf(format, args...))
}

func (w walker) setField(f field, key string, n *yaml.Node) error {
	err := w.set(f.value, key, n)
	if f.choice {
		f.value.SetString(strings.ToLower(strings.TrimSpace(f.value.String())))
	}
	return err
}

func (w walker) set(v reflect.Value, key string, n *yaml.Node) error {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	w.loaded.origins[key] = w.origin(n)
	switch {
	case n.ShortTag() == "!!null":
		return nil
	case v.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		return w.setStruct(v, key, n)
	case v.Kind() == reflect.Map && n.Kind == yaml.MappingNode:
		return w.setMap(v, key, n)
	case v.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			if err := w.set(v.Index(i), fmt.Sprintf("%s[%d]", key, i), item); err != nil {
				return err
			}
		}
		return nil
	case v.Kind() != reflect.Struct && setScalar(v, n):
		return nil
	case n.Kind == yaml.ScalarNode:
		return w.errorf(n, key, "%q does not fit; use %s", n.Value, expected(v))
	}
	return w.errorf(n, key, "this does not fit; use %s", expected(v))
}

func setScalar(v reflect.Value, n *yaml.Node) bool {
	if v.Type() == reflect.TypeFor[time.Duration]() {
		d, err := str2duration.ParseDuration(strings.TrimSpace(n.Value))
		v.SetInt(int64(d))
		return err == nil
	}
	if on, err := strconv.ParseBool(n.Value); err == nil && v.Kind() == reflect.Bool {
		v.SetBool(on)
		return true
	}
	if n.Kind == yaml.ScalarNode && (v.CanInt() || v.CanFloat()) {
		n = &yaml.Node{Kind: n.Kind, Value: n.Value} // a template puts quotes around numbers
	}
	return n.Decode(v.Addr().Interface()) == nil
}

// entries visits a mapping's keys, and refuses one that is given twice.
func (w walker) entries(section string, n *yaml.Node, visit func(key string, name, value *yaml.Node) error) error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		name, key := pair[0], join(section, pair[0].Value)
		if seen[name.Value] {
			return w.errorf(name, key, "it is given twice; keep one")
		}
		seen[name.Value] = true
		if err := visit(key, name, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) setStruct(v reflect.Value, section string, n *yaml.Node) error {
	all := fields(v)
	for pair := range slices.Chunk(n.Content, 2) {
		pair[0].Value = strings.ToLower(pair[0].Value)
	}
	return w.entries(section, n, func(key string, name, value *yaml.Node) error {
		at := slices.IndexFunc(all, func(f field) bool { return f.name == name.Value })
		if at < 0 {
			return w.errorf(name, key, "there is no such setting; %s", remedy(v, name.Value))
		}
		return w.setField(all[at], key, value)
	})
}

func (w walker) setMap(v reflect.Value, section string, n *yaml.Node) error {
	v.Set(reflect.MakeMap(v.Type()))
	return w.entries(section, n, func(key string, name, value *yaml.Node) error {
		item := reflect.New(v.Type().Elem()).Elem()
		err := w.set(item, key, value)
		v.SetMapIndex(reflect.ValueOf(name.Value), item)
		return err
	})
}

// remedy says where an unknown key may belong, or what it may have meant.
func remedy(section reflect.Value, name string) string {
	for _, key := range slices.Sorted(maps.Keys(leaves(section, ""))) {
		if parent, ok := strings.CutSuffix(key, "."+name); ok {
			return fmt.Sprintf("put it under %q", parent+":")
		}
	}
	return spelling.Hint(name, names(section), "use one of "+strings.Join(names(section), ", "))
}

func expected(v reflect.Value) string {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Duration]():
		return "a time with its unit, such as 30s, 12h or 7d"
	case kind == reflect.Struct:
		return "`name: value` lines from among " + strings.Join(names(v), ", ")
	case kind == reflect.Map:
		return "`name: value` lines"
	case kind == reflect.Slice:
		return "a list, such as [a, b]"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.String:
		return "text"
	case v.CanFloat():
		return "a number, such as 0.5"
	}
	return "a whole number"
}
