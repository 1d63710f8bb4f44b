// Package mask replaces personal data in text with a word for its kind: card
// numbers, IBANs, e-mail addresses, phone numbers and API keys. Order numbers and
// dates stay. Names and street addresses are not found.
package mask

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What takes the place of each kind.
const (
	card   = "[card]"
	iban   = "[iban]"
	email  = "[email]"
	phone  = "[phone]"
	key    = "[key]"
	custom = "[masked]"
)

// Masker masks text, and is safe for concurrent use. The zero value masks the
// built-in kinds.
type Masker struct {
	patterns []*regexp.Regexp
}

// New returns a masker that also masks what these regular expressions match.
func New(patterns []string) (Masker, error) {
	var m Masker
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(plainPattern(pattern))
		if err != nil {
			return Masker{}, fmt.Errorf("%q is no regular expression: %w", pattern, err)
		}
		if compiled.MatchString("") {
			return Masker{}, fmt.Errorf("%q matches the empty text; make it match at least one character", pattern)
		}
		m.patterns = append(m.patterns, compiled)
	}
	return m, nil
}

// match is the bytes from start up to end, and what replaces them.
type match struct {
	start, end int
	mask       string
}

// Text returns text with its personal data replaced. Mask a text before cutting
// it, since half of a card number is not recognized.
func (m Masker) Text(text string) string {
	plain := strings.Map(plainRune, text)
	found := slices.Concat(findKeys(plain), findEmails(plain), findNumbers(plain))
	for _, pattern := range m.patterns {
		for _, place := range pattern.FindAllStringIndex(plain, -1) {
			found = append(found, match{place[0], place[1], custom})
		}
	}
	if len(found) == 0 {
		return text
	}
	return replace(text, plain, found)
}

// Metadata returns a copy of a decoded JSON object, with its keys and values
// masked at every depth.
func (m Masker) Metadata(object map[string]any) map[string]any {
	if object == nil {
		return nil
	}
	masked := make(map[string]any, len(object))
	for name, value := range object {
		if text, ok := value.(string); ok && isSecret(name+"=", text) {
			value = key
		}
		masked[m.Text(name)] = m.value(value)
	}
	return masked
}

func (m Masker) value(value any) any {
	switch value := value.(type) {
	case string:
		return m.Text(value)
	case float64:
		// Of all the kinds, only a card can be told from an amount or a time.
		if isCard(strconv.FormatFloat(value, 'f', -1, 64)) {
			return card
		}
	case map[string]any:
		return m.Metadata(value)
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = m.value(item)
		}
		return masked
	}
	return value
}

// replace applies to text the matches that were found in plain, which has as many
// runes. Matches that overlap become one.
func replace(text, plain string, found []match) string {
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	done := 0
	takeUpTo := func(end int) string {
		size := 0
		for range plain[done:max(done, end)] {
			_, n := utf8.DecodeRuneInString(text[size:])
			size += n
		}
		taken := text[:size]
		text, done = text[size:], max(done, end)
		return taken
	}
	for _, m := range found {
		if m.start >= done {
			out.WriteString(takeUpTo(m.start))
			out.WriteString(m.mask)
		}
		takeUpTo(m.end)
	}
	return out.String() + text
}

// plainRune returns the ASCII form of a digit, a space, a dash or a full-width sign.
func plainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r == 'ー' || r == '−': // Japanese keyboards give these for a hyphen
		return '-'
	case unicode.IsLetter(r):
		return r
	case unicode.IsDigit(r):
		// Unicode keeps digits in rows of ten, from zero up.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	case unicode.In(r, unicode.Zs, unicode.Cf):
		return ' '
	case unicode.Is(unicode.Pd, r):
		return '-'
	}
	return r
}

// plainPattern makes a pattern fit text that has been through plainRune.
func plainPattern(pattern string) string {
	var out strings.Builder
	for _, r := range pattern {
		if plain := plainRune(r); plain != r {
			fmt.Fprintf(&out, `\x%02x`, plain)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// at returns the byte at i, or zero outside the text.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// before returns the few words that lead up to i.
func before(text string, i int) string { return text[max(0, i-48):i] }
