package encoder

import (
	"context"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// NGrams is the built-in encoder. It hashes a text's word stems, tokens and
// token pairs, and the sizes of a few things that make a query hard.
type NGrams struct{}

const (
	ngramBytes  = 4096
	stemLetters = 5
)

// Name changes with any change to the features, so that older models are refused.
func (NGrams) Name() string { return "ngrams-1" }

// Encode never fails.
func (n NGrams) Encode(_ context.Context, texts ...string) ([]Vector, error) {
	vectors := make([]Vector, len(texts))
	for i, text := range texts {
		vectors[i] = n.Vector(text)
	}
	return vectors, nil
}

// Vector encodes one text.
func (NGrams) Vector(text string) Vector {
	text = strings.ToLower(clip(text, ngramBytes))
	var (
		indexes           []uint32
		previous, pattern string
		numbers, symbols  int
	)
	addForm := func(parts ...string) { indexes = append(indexes, hash(parts...)|Form) }
	tokens := tokenize(text)
	for _, token := range tokens {
		first, _ := utf8.DecodeRuneInString(token)
		shape := token
		switch {
		case unicode.IsDigit(first):
			numbers++
			shape = strings.Repeat("0", min(len(token), 6))
			addForm("number", shape)
		case !unicode.IsLetter(first):
			symbols++
		case len(token) > 2 && !slices.Contains(fillers, token):
			shape = "word"
			indexes = append(indexes, hash(stem(token))&^Form)
		}
		addForm(token)
		addForm(previous, token)
		addForm("shape", pattern, shape)
		previous, pattern = token, shape
	}
	for name, count := range map[string]int{
		"tokens": len(tokens), "numbers": numbers, "symbols": symbols, "lines": strings.Count(text, "\n"),
	} {
		// One feature for each size reached lets a linear model learn any curve.
		for step := range int(3 * math.Log2(1+float64(count))) {
			addForm("size", name, strconv.Itoa(step))
		}
	}
	return tally(indexes)
}

// fillers are too common to say what a text is about.
var fillers = strings.Fields("the and for that this with from are was has have you your its which what who not but can")

// tokenize splits text into runs of letters, runs of digits and single symbols.
// Scripts that use no spaces give a token for each character.
func tokenize(text string) []string {
	const (
		space = iota
		letter
		digit
		single
	)
	var tokens []string
	start, open := 0, space
	for at, r := range text + " " {
		kind := single
		switch {
		case unicode.IsSpace(r):
			kind = space
		case unicode.IsDigit(r):
			kind = digit
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
		case unicode.IsLetter(r) || unicode.IsMark(r):
			kind = letter
		}
		if kind != open || kind == single {
			if open != space {
				tokens = append(tokens, text[start:at])
			}
			start, open = at, kind
		}
	}
	return tokens
}

func stem(word string) string {
	letters := []rune(strings.TrimSuffix(word, "s"))
	return string(letters[:min(len(letters), stemLetters)])
}

func hash(parts ...string) uint32 { return crc32.ChecksumIEEE([]byte(strings.Join(parts, " "))) }

// tally gives each index the damped count of its occurrences.
func tally(indexes []uint32) Vector {
	slices.Sort(indexes)
	var v Vector
	for start, end := 0, 0; start < len(indexes); start = end {
		for end < len(indexes) && indexes[end] == indexes[start] {
			end++
		}
		v = append(v, Feature{indexes[start], float32(1 + math.Log(float64(end-start)))})
	}
	return v.normalize()
}
