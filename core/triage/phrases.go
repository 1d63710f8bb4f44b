package triage

import (
	"cmp"
	"slices"
	"strings"
)

// Group is some texts that share a phrase.
type Group struct {
	Phrase string
	// Texts are positions in the list that was grouped.
	Texts []int
}

// A phrase marks texts if it is in fewestMarked of them, and markedOdds times as common there as elsewhere.
const (
	fewestMarked = 2
	markedOdds   = 3
)

// Groups sorts texts by the phrases that set them apart from others, the most
// telling first. It passes over phrases whose words are all in a description.
// The texts that no phrase marks make a last group without one.
func Groups(texts, others []string, description string) (groups []Group) {
	elsewhere := map[string]float64{}
	for _, text := range others {
		for _, p := range phrases(text) {
			elsewhere[p] += 1 / float64(len(others))
		}
	}
	described, holders := phrases(description), map[string][]int{}
	for i, text := range texts {
		for _, p := range phrases(text) {
			holders[p] = append(holders[p], i)
		}
	}
	var marks []Group
	for p, in := range holders {
		lacking := slices.ContainsFunc(strings.Fields(p), func(word string) bool { return !slices.Contains(described, word) })
		if lacking && len(in) >= fewestMarked && float64(len(in))/float64(len(texts)) >= markedOdds*elsewhere[p] {
			marks = append(marks, Group{p, in})
		}
	}
	grouped := make([]bool, len(texts))
	lead := func(g Group) float64 {
		return float64(len(g.Texts)) - markedOdds*elsewhere[g.Phrase]*float64(len(texts))
	}
	for len(marks) > 0 {
		best := slices.MaxFunc(marks, func(a, b Group) int {
			return cmp.Or(cmp.Compare(lead(a), lead(b)), len(a.Phrase)-len(b.Phrase), strings.Compare(b.Phrase, a.Phrase))
		})
		groups = append(groups, Group{best.Phrase, slices.Clone(best.Texts)})
		for _, i := range best.Texts {
			grouped[i] = true
		}
		for i := range marks {
			marks[i].Texts = slices.DeleteFunc(marks[i].Texts, func(at int) bool { return grouped[at] })
		}
		marks = slices.DeleteFunc(marks, func(g Group) bool { return len(g.Texts) < fewestMarked || lead(g) < 0 })
	}
	var rest Group
	for i, is := range grouped {
		if !is {
			rest.Texts = append(rest.Texts, i)
		}
	}
	if rest.Texts != nil {
		groups = append(groups, rest)
	}
	return groups
}

// phrases returns a text's words and pairs of neighbouring words, once each.
func phrases(text string) (all []string) {
	letters := normalize(text)
	words, _ := split(letters)
	for i, w := range words {
		all = append(all, string(letters[w.start:w.end]))
		if i > 0 && strings.TrimSpace(string(letters[min(words[i-1].end, w.start):w.start])) == "" {
			all = append(all, string(letters[words[i-1].start:w.end]))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
