package conversation

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cadmas/core/triage"
)

// Sketch is a fingerprint of a text. It shows how alike two texts are, and is too
// small to hold one. It is a one-permutation MinHash (Li, Owen and Zhang, 2012) of
// the text's letter groups, with a byte for each bin, which is 0 if the bin is empty.
type Sketch []byte

const sketchBins = 128

// SketchOf returns the sketch of a text, which is nil if the text has no words.
func SketchOf(text string) Sketch {
	groups := triage.LetterGroups(text)
	if len(groups) == 0 {
		return nil
	}
	slices.Sort(groups)
	sketch := make(Sketch, sketchBins)
	for _, hash := range slices.Backward(groups) {
		sketch[hash%sketchBins] = byte(hash/sketchBins%255 + 1)
	}
	return sketch
}

// size is about the number of a short text's letter groups.
func (s Sketch) size() int { return len(s) - bytes.Count(s, []byte{0}) }

// similarity estimates the share of two texts' letter groups that are in both.
func (s Sketch) similarity(other Sketch) float64 {
	same, used := 0, 0
	for i := range min(len(s), len(other)) {
		if s[i] != 0 || other[i] != 0 {
			used++
			if s[i] == other[i] {
				same++
			}
		}
	}
	return float64(same) / float64(max(used, 1))
}

// A question mark that a letter or digit of ASCII follows is part of an address or of code.
var questionMark = regexp.MustCompile(`\?($|[^\w=&])|[？؟¿՞፧\x{37e}]|\p{Greek};`)

// Asks reports whether a reply asks a question, in any script. A model's thoughts do not count.
func Asks(text string) bool {
	const endOfThoughts = "</think>"
	if at := strings.LastIndex(text, endOfThoughts); at >= 0 {
		text = text[at+len(endOfThoughts):]
	}
	return questionMark.MatchString(text)
}

// mentions reports whether a text has a word of one agent's name that the other's lacks.
func mentions(text, agent, other string) bool {
	said, shared := wordsOf(text), wordsOf(other)
	return slices.ContainsFunc(wordsOf(agent), func(word string) bool {
		return len(word) > 3 && slices.Contains(said, word) && !slices.Contains(shared, word)
	})
}

var camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

func wordsOf(text string) []string {
	text = strings.ToLower(camelCase.ReplaceAllString(text, "$1 $2"))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}
