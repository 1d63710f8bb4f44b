package contract

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits that docs/reference/api.md states.
const (
	MaxRequestBytes = 4 << 20
	MaxNameBytes    = 256
	MaxAgents       = 1000
	MaxNamespaces   = 10_000
	MaxCells        = 1_000_000
	MaxIDs          = 500
	MaxAttempts     = 10
	MaxSkills       = 256
	MaxClaims       = 256
	MaxDescription  = 16 << 10
	MaxPage         = 1000
	DefaultPage     = 100
	// MaxAmount bounds costs and latencies, so that no sum of them overflows.
	MaxAmount = 1e15
)

// DefaultNamespace is the namespace of a request that names none.
const DefaultNamespace = "default"

// NamespaceOf returns the namespace that a request names, or else the default.
func NamespaceOf(given string) string { return cmp.Or(given, DefaultNamespace) }

// CheckName returns a problem unless value can be a name or an id.
func CheckName(field, value string) error {
	switch {
	case len(value) > MaxNameBytes:
		return LimitExceeded.Errorf("%s is %d bytes long, and the limit is %d; shorten it", field, len(value), MaxNameBytes)
	case strings.TrimSpace(value) == "":
		return InvalidField.Errorf("%s is blank; give it some text", field)
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		return InvalidField.Errorf("%s is %q; use UTF-8 text without control characters", field, value)
	}
	return nil
}

// checkOptional is CheckName for a field that may be left out.
func checkOptional(field, value string) error {
	if value == "" {
		return nil
	}
	return CheckName(field, value)
}

func checkNames(field string, values []string, limit int) error {
	if len(values) > limit {
		return LimitExceeded.Errorf("%s has %d entries, and the limit is %d; send fewer", field, len(values), limit)
	}
	for i, value := range values {
		if CheckName(field, value) != nil {
			return CheckName(fmt.Sprintf("%s[%d]", field, i), value)
		}
	}
	return nil
}

func checkRange(field string, value *float64, most float64) error {
	if value == nil || (*value >= 0 && *value <= most) {
		return nil
	}
	return InvalidField.Errorf("%s is %v; use a number from 0 to %g", field, *value, most)
}

func checkPage(limit int) error {
	if limit < 0 || limit > MaxPage {
		return LimitExceeded.Errorf("limit is %d; ask for 1 to %d entries a page", limit, MaxPage)
	}
	return nil
}
