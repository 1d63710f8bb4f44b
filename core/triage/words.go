package triage

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Only the start and the end of a long text are read.
const (
	headBytes = 512
	tailBytes = 256
)

// script says how a run of letters is cut up.
type script struct {
	// word is the number of letters that stand for a word where the script has
	// no spaces, and 0 where it has.
	word int
	// group is the number of letters in a letter group.
	group int
}

var (
	separator   = script{}
	alphabetic  = script{group: 4}
	syllabic    = script{group: 2}
	ideographic = script{word: 1, group: 2}
	unspaced    = script{word: 3, group: 4}
)

func scriptOf(r rune) script {
	switch {
	case 'a' <= r && r <= 'z':
		return alphabetic
	case r >= 0x0e00 && unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan):
		return unspaced
	case r >= 0x1100 && unicode.Is(unicode.Hangul, r):
		return syllabic
	case r >= 0x2600 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.So)):
		return ideographic
	case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
		return alphabetic
	}
	return separator
}

// span is a range of a text's letters.
type span struct{ start, end int }

// normalize returns the letters that are read, in one spelling and one case.
func normalize(text string) []rune {
	if len(text) > headBytes+tailBytes {
		text = text[:headBytes] + " " + text[len(text)-tailBytes:]
	}
	letters := []rune(strings.ToLower(norm.NFKC.String(strings.ToValidUTF8(text, " "))))
	return letters[:min(len(letters), headBytes+tailBytes+1)] // normalizing can lengthen a text
}

// split cuts letters into words and letter groups. A group at the edge of a word
// reaches one place beyond it.
func split(letters []rune) (words, groups []span) {
	words, groups = make([]span, 0, len(letters)/4), make([]span, 0, len(letters))
	for start, end := 0, 0; start < len(letters); start = end {
		s := scriptOf(letters[start])
		for end < len(letters) && scriptOf(letters[end]) == s {
			end++
		}
		if s == separator || isSerial(letters[start:end]) {
			continue
		}
		if s.word == 0 {
			words = append(words, span{start, end})
		} else {
			words = appendWindows(words, span{start, end}, s.word)
		}
		groups = appendWindows(groups, span{start - 1, end + 1}, s.group)
	}
	return words, groups
}

// isSerial reports whether a word is a long number. That of an order, a card or
// a phone says nothing about the request, and is better not stored.
func isSerial(word []rune) bool {
	digits := 0
	for _, r := range word {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits > 4 && 3*digits >= len(word)
}

func appendWindows(windows []span, whole span, size int) []span {
	for start := whole.start; start == whole.start || start+size <= whole.end; start++ {
		windows = append(windows, span{start, min(start+size, whole.end)})
	}
	return windows
}
