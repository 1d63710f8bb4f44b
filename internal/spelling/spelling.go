// Package spelling suggests what a mistyped name was meant to be.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds the work that one suggestion takes.
const longest = 512

// Hint asks whether the nearest of the known names was meant. If none is near,
// or the name itself is among them, it returns otherwise.
func Hint(name string, known []string, otherwise string) string {
	if len(name) > longest {
		return otherwise
	}
	nearest, least := "", max(1, len(name)/3)+1
	for _, other := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other)); distance < least {
			nearest, least = other, distance
		}
	}
	if nearest == "" || nearest == name {
		return otherwise
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}
