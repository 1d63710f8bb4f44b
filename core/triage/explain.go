package triage

import (
	"cmp"
	"slices"
)

const (
	maxWords = 5
	// A word is named if it counted at least minWordShare as much as the strongest.
	minWordShare = 0.25
	// maxPhrase is the most letters that are named as one word in a script without spaces.
	maxPhrase = 8
)

// words returns the words of a text that have the most credit.
func words(letters []rune, credit []float64) []string {
	type word struct {
		span
		credit float64
	}
	creditOf := func(s span) (sum float64) {
		for _, c := range credit[s.start:s.end] {
			sum += c
		}
		return sum
	}
	spans, _ := split(letters)
	top := 0.0
	for _, s := range spans {
		top = max(top, creditOf(s))
	}
	var strong []word
	for _, s := range spans {
		c, last := creditOf(s), len(strong)-1
		switch {
		case c <= 0 || c < minWordShare*top:
		case last >= 0 && s.start <= strong[last].end && s.end-strong[last].start <= maxPhrase:
			strong[last].end, strong[last].credit = s.end, strong[last].credit+c
		default:
			strong = append(strong, word{s, c})
		}
	}
	slices.SortStableFunc(strong, func(a, b word) int { return cmp.Compare(b.credit, a.credit) })
	var words []string
	for _, w := range strong {
		if name := string(letters[w.start:w.end]); len(words) < maxWords && !slices.Contains(words, name) {
			words = append(words, name)
		}
	}
	return words
}

// credit spreads each term's part in one agent's lead over another, in the linear
// classifier, over the letters that it came from.
func (r reading) credit(letters []rune, best, second agentID) []float64 {
	credit := make([]float64, len(letters))
	eachTerm(letters, func(t term, first, last span) {
		at, found := r.vector.find(t)
		if !found {
			return
		}
		lead := 0.0
		for _, e := range r.weights[at] {
			switch e.Value.Agent {
			case best:
				lead += float64(e.Value.Mean)
			case second:
				lead -= float64(e.Value.Mean)
			}
		}
		for _, s := range [...]span{first, last} {
			each := lead * r.vector[at].value / float64(s.end-s.start)
			for i := max(s.start, 0); i < min(s.end, len(letters)); i++ {
				credit[i] += each
			}
		}
	})
	return credit
}
