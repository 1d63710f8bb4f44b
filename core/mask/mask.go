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
	return m.replace(text, func(word, _ string) string { return word })
}

// Reversibly masks with numbered words, such as [email-2]. The replacer puts back
// what they stand for, in any text that has been made from the masked one.
func (m Masker) Reversibly(text string) (string, *strings.Replacer) {
	var pairs []string
	masked := m.replace(text, func(word, original string) string {
		word = fmt.Sprintf("%s-%d]", strings.TrimSuffix(word, "]"), len(pairs)/2+1)
		pairs = append(pairs, word, original)
		return word
	})
	return masked, strings.NewReplacer(pairs...)
}

// WasMasked reports whether a text has one of the words that Text puts in.
func WasMasked(text string) bool {
	return slices.ContainsFunc([]string{card, iban, email, phone, key, custom}, func(word string) bool { return strings.Contains(text, word) })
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

// find returns the matches in order. Those that overlap become one.
func (m Masker) find(plain string) (merged []match) {
	found := slices.Concat(findKeys(plain), findEmails(plain), findNumbers(plain))
	for _, pattern := range m.patterns {
		for _, place := range pattern.FindAllStringIndex(plain, -1) {
			found = append(found, match{place[0], place[1], custom})
		}
	}
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	for _, next := range found {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// replace searches the plain form of a text, which has as many runes.
func (m Masker) replace(text string, with func(word, original string) string) string {
	plain, done := plainText(text), 0
	takeUpTo := func(end int) (taken string) {
		size := 0
		for range plain[done:end] {
			_, n := utf8.DecodeRuneInString(text[size:])
			size += n
		}
		taken, text, done = text[:size], text[size:], end
		return taken
	}
	var out strings.Builder
	for _, found := range m.find(plain) {
		out.WriteString(takeUpTo(found.start))
		out.WriteString(with(found.mask, takeUpTo(found.end)))
	}
	return out.String() + text
}

// plainText passes quickly over the ASCII that a text starts with.
func plainText(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return text[:i] + strings.Map(plainRune, text[i:])
		}
	}
	return text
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
	case r >= '一' && r <= '鿿', unicode.IsLetter(r):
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
