package sdk

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// The lines are those of the JSON on the wire, not of the user's file.
	linePrefix   = regexp.MustCompile(`line \d+: `)
	unknownField = regexp.MustCompile(`field (\S+) not found in type [^;]+`)
)

// configure reads config as YAML, of which JSON is a subset, so that a
// time.Duration can be written as "10s".
func configure[S, P any](config string, settings S, build func(S) (P, error)) (P, error) {
	decoder := yaml.NewDecoder(strings.NewReader(config))
	decoder.KnownFields(true)
	err := decoder.Decode(&settings)
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		problems := linePrefix.ReplaceAllString(strings.Join(wrong.Errors, "; "), "")
		err = errors.New(unknownField.ReplaceAllString(problems, `unknown setting "$1": check its spelling or remove it`))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		var none P
		return none, err
	}
	return build(settings)
}
