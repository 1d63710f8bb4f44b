package regextagger

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// phrases finds every rule's words in one pass over a text, however many there
// are. It is a trie over tokens.
type phrases struct {
	anywhere, opening node
	count             int
}

type node struct {
	// A token must equal a key of next, and only start with a key of stems.
	next, stems map[string]*node
	longestStem int
	ends        []match
}

// child returns the node after token, which it adds if need be.
func (n *node) child(token string, isStem bool) *node {
	children := &n.next
	if isStem {
		children, n.longestStem = &n.stems, max(n.longestStem, len(token))
	}
	if *children == nil {
		*children = make(map[string]*node)
	}
	if (*children)[token] == nil {
		(*children)[token] = new(node)
	}
	return (*children)[token]
}

// minStem is the fewest letters that are unlikely to start unrelated words too.
const minStem = 4

// takesEndings guesses by the script, since most languages that are not written
// in Latin letters attach cases or particles to their words.
func takesEndings(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.Is(unicode.Hangul, first) || !unicode.Is(unicode.Latin, first) && unicode.IsLetter(first) && utf8.RuneCountInString(word) >= minStem
}

// match is a phrase of a rule, both by index.
type match struct{ rule, phrase int }

// add reports whether the phrase has a token.
func (p *phrases) add(phrase string, rule int, endings bool) bool {
	root := &p.anywhere
	if rest, ok := strings.CutPrefix(phrase, "^"); ok && rest != "" {
		root, phrase = &p.opening, rest
	}
	at := root
	for token := range tokens(lowerCase(strings.ReplaceAll(phrase, "\n", " "))) {
		at = at.child(token, endings || takesEndings(token))
	}
	at.ends = append(at.ends, match{rule, p.count})
	p.count++
	return at != root
}

// find calls found for each occurrence of a phrase in a lower-case text.
func (p *phrases) find(lower string, found func(match)) {
	open, spare := make([]*node, 0, 16), make([]*node, 0, 16) // the phrases that are under way
	opening := true
	for token := range tokens(lower) {
		if token != "\n" { // a phrase may be wrapped
			open = append(open, &p.anywhere)
			if opening {
				open = append(open, &p.opening)
			}
			open, spare = advance(spare[:0], open, token, found), open
		}
		opening = opens(token, opening)
	}
}

// advance appends the phrases of open that token continues.
func advance(advanced, open []*node, token string, found func(match)) []*node {
	enter := func(next *node) {
		if next == nil {
			return
		}
		for _, m := range next.ends {
			found(m)
		}
		if next.next != nil || next.stems != nil {
			advanced = append(advanced, next)
		}
	}
	for _, at := range open {
		enter(at.next[token])
		for n := range min(len(token), at.longestStem) {
			enter(at.stems[token[:n+1]])
		}
	}
	return advanced
}

// opens says whether the token after this one starts a sentence, courtesies
// aside.
func opens(token string, opening bool) bool {
	switch token {
	case ".", "?", "!", ":", "\n", "please", "then":
		return true
	case "can", "could", "would", "you", "now", "also", "first", "next", "finally", "just", "ok", "hi", "hey", "and", ",", "-", "*", "help", "me":
		return opening
	}
	return false
}

// tokens splits a text into words without a final s, numbers as "0", line ends
// and single other characters.
func tokens(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			var token string
			if token, rest = nextToken(rest); token != "" && !yield(token) {
				return
			}
		}
	}
}

func nextToken(text string) (token, rest string) {
	switch c := text[0]; {
	case c == ' ' || c == '\t' || c == '\r':
		return "", text[1:]
	case isDigit(c):
		n := 1
		for n < len(text) && (isDigit(text[n]) || (text[n] == '.' || text[n] == ',') && n+1 < len(text) && isDigit(text[n+1])) {
			n++
		}
		return "0", text[n:]
	}
	if n := wordLength(text); n > 0 {
		if n > 3 && text[n-1] == 's' {
			return text[:n-1], text[n:]
		}
		return text[:n], text[n:]
	}
	r, n := utf8.DecodeRuneInString(text)
	switch {
	case r == '’':
		return "'", text[n:]
	case r != '\n' && unicode.IsSpace(r):
		return "", text[n:]
	}
	return text[:n], text[n:]
}

var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
}

// wordLength is 0 for scripts that are written without spaces, so that each of
// their characters is a token. A Korean particle is no part of a Latin word.
func wordLength(text string) int {
	for i, r := range text {
		if r >= 'a' && r <= 'z' || r == '_' || r >= '0' && r <= '9' {
			continue
		}
		if r < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.M) || unicode.In(r, unspaced...) {
			return i
		}
		if i > 0 && text[i-1] < utf8.RuneSelf && unicode.Is(unicode.Hangul, r) {
			return i
		}
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// lowerCase also maps ſ, which regexp takes for an s when it ignores case.
func lowerCase(text string) string { return strings.ReplaceAll(strings.ToLower(text), "ſ", "s") }
