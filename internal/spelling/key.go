package spelling

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Name returns one spelling for all the Unicode forms of a name, which look the same.
func Name(name string) string { return norm.NFC.String(name) }

// Key is equal for names that may be one name typed in two ways: those that
// differ only in case, width, the marks between their words, or a final mark.
func Key(name string) string {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(norm.NFKC.String(name), "-", " ")))
	return strings.TrimRight(strings.Join(words, "_"), ".,;")
}
