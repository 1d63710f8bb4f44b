// Package config fills a struct of settings from a YAML file, CADMAS_*
// variables and flags, each beating the one before. It keeps track of where
// every value came from, so that an error can point there.
//
// Fields are named by yaml tags and described by doc tags.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"cadmas/internal/config/setting"
	"cadmas/internal/spelling"
)

const prefix = "CADMAS_"

// otherVariables have the prefix but are not the server's settings.
var otherVariables = []string{"CADMAS_URL", "CADMAS_CONFIG", "CADMAS_NAMESPACE"}

// Sources are where settings come from.
type Sources struct {
	// File may be empty.
	File string
	// Environ is as from os.Environ.
	Environ []string
	Flags   []Flag
}

// Flag is a flag that was given for the setting with a dotted key.
type Flag struct{ Name, Key, Value string }

// Loaded says where the settings came from.
type Loaded struct {
	// Unknown describes each CADMAS_* variable that is no setting. They are no
	// error, since Kubernetes makes such variables for a service of that name.
	Unknown []string
	origins map[string]string // by key
}

// Load changes the settings that into points to, and validates the result.
func Load(into interface{ Validate() error }, from Sources) (*Loaded, error) {
	l, root := &Loaded{origins: map[string]string{}}, reflect.ValueOf(into).Elem()
	if from.File != "" {
		if err := l.readFile(root, from.File); err != nil {
			return nil, err
		}
	}
	keys, byVariable := leaves(root, ""), map[string]string{}
	for key := range keys {
		byVariable[variableFor(key)] = key
	}
	for _, pair := range from.Environ {
		name, value, _ := strings.Cut(pair, "=")
		if key, known := byVariable[name]; known && value != "" {
			if err := l.setText(keys[key], key, value, name); err != nil {
				return nil, err
			}
		} else if !known && strings.HasPrefix(name, prefix) && !slices.Contains(otherVariables, name) {
			l.Unknown = append(l.Unknown, name+" is no setting; "+spelling.Hint(name, slices.Sorted(maps.Keys(byVariable)), "it is ignored"))
		}
	}
	for _, flag := range from.Flags {
		if err := l.setText(keys[flag.Key], flag.Key, flag.Value, "--"+flag.Name); err != nil {
			return nil, err
		}
	}
	return l, l.Locate(into.Validate())
}

// Locate puts before an error about a setting the place that gave it. It
// returns any other error as it is.
func (l *Loaded) Locate(err error) error {
	wrong, ok := errors.AsType[*setting.Error](err)
	if !ok {
		return err
	}
	for key := wrong.Key; key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		if origin, given := l.origins[key]; given {
			return fmt.Errorf("%s: %w", origin, err)
		}
	}
	return err
}

func variableFor(key string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func (l *Loaded) readFile(root reflect.Value, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read the settings: %w", err)
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %s; mend the YAML there", path, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	var more yaml.Node
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || more.Content[0].ShortTag() != "!!null") {
		return fmt.Errorf("%s: there are settings after a --- line; keep them in one document", path)
	}
	w := walker{l, func(n *yaml.Node) string { return fmt.Sprintf("%s:%d", path, n.Line) }}
	return w.set(root, "", document.Content[0])
}

// setText sets a value from a variable or a flag. A list or a map is written as
// on one line of YAML; anything else is taken as it stands.
func (l *Loaded) setText(f field, key, text, origin string) error {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	switch f.value.Kind() {
	case reflect.String:
		node.Tag = "!!str"
	case reflect.Map, reflect.Slice:
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err == nil && len(document.Content) > 0 {
			node = document.Content[0]
		}
	}
	return walker{l, func(*yaml.Node) string { return origin }}.setField(f, key, node)
}
