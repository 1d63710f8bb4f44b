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
	next map[string]*node
	ends []match
}

// match is a phrase of a rule, both by index.
type match struct{ rule, phrase int }

// add reports whether the phrase has a token.
func (p *phrases) add(phrase string, rule int) bool {
	root := &p.anywhere
	if rest, ok := strings.CutPrefix(phrase, "^"); ok && rest != "" {
		root, phrase = &p.opening, rest
	}
	at := root
	for token := range tokens(lowerCase(strings.ReplaceAll(phrase, "\n", " "))) {
		if at.next == nil {
			at.next = make(map[string]*node)
		}
		if at.next[token] == nil {
			at.next[token] = new(node)
		}
		at = at.next[token]
	}
	at.ends = append(at.ends, match{rule, p.count})
	p.count++
	return at != root
}

// find calls found for each occurrence of a phrase in a lower-case text.
func (p *phrases) find(lower string, found func(match)) {
	open := make([]*node, 0, 16) // the phrases that are under way
	opening := true
	for token := range tokens(lower) {
		if token != "\n" { // a phrase may be wrapped
			open = append(open, &p.anywhere)
			if opening {
				open = append(open, &p.opening)
			}
			open = advance(open, token, found)
		}
		opening = opens(token, opening)
	}
}

func advance(open []*node, token string, found func(match)) []*node {
	advanced := open[:0]
	for _, at := range open {
		next := at.next[token]
		if next == nil {
			continue
		}
		for _, m := range next.ends {
			found(m)
		}
		if next.next != nil {
			advanced = append(advanced, next)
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

// wordLength is 0 for scripts that are written without spaces, so that each of
// their characters is a token.
func wordLength(text string) int {
	for i, r := range text {
		if r >= 'a' && r <= 'z' || r == '_' || r >= '0' && r <= '9' {
			continue
		}
		if r < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.M) || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			return i
		}
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// lowerCase also maps ſ, which regexp takes for an s when it ignores case.
func lowerCase(text string) string { return strings.ReplaceAll(strings.ToLower(text), "ſ", "s") }
