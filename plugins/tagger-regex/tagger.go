// Package regextagger tags tasks by rules: phrases and regular expressions that
// vote for a skill and for the labels of a context.
package regextagger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"cadmas/plugins/sdk"
)

const (
	// fallbackSkill is the skill of a text that no rule claims.
	fallbackSkill = "general"
	// minVotes is what a skill needs to be named at all.
	minVotes = 1
	// sureVotes give a skill that alone has any a confidence of one half.
	sureVotes = 2
)

// Tagger applies a set of rules. It is safe for concurrent use.
type Tagger struct {
	rules   []rule
	phrases phrases
}

// Serve runs the tagger as a plugin process.
func Serve() { sdk.ServeTagger(DefaultSettings(), New) }

// Default returns the tagger with the default rules, to be called in process.
func Default() *Tagger { return defaultTagger() }

var defaultTagger = sync.OnceValue(func() *Tagger {
	t, err := New(DefaultSettings())
	if err != nil {
		panic(err) // the rules are compiled in, and tested
	}
	return t
})

// New compiles the rules. An error names the one that is wrong.
func New(s Settings) (*Tagger, error) {
	rules, err := s.rules()
	if err != nil {
		return nil, err
	}
	t := new(Tagger)
	for _, r := range rules {
		if err := t.add(r); err != nil {
			return nil, fmt.Errorf("rule %q: %w", cmp.Or(r.Name, r.Skill), err)
		}
	}
	return t, nil
}

// Tag never fails. A text that no rule claims is "general", with confidence 0.
func (t *Tagger) Tag(_ context.Context, task sdk.Task) (sdk.Tag, error) {
	return t.tagRequest(t.request(task.Text), task), nil
}

func (t *Tagger) tagRequest(text string, task sdk.Task) sdk.Tag {
	if len(text) > longText {
		return t.tagLong(text, task)
	}
	return t.tag(text, task)
}

func (t *Tagger) tag(text string, task sdk.Task) sdk.Tag {
	p := &passage{text: text, lower: lowerCase(text), length: utf8.RuneCountInString(text), metadata: task.Metadata}
	found := t.findWords(p.lower)
	tag := sdk.Tag{Skill: fallbackSkill, Context: make(map[string]string, len(paperLabels)), Rules: make([]string, 0, 12)}
	skills, labels := make(poll[string], 0, 8), make(poll[label], 0, 8)
	for i := range t.rules {
		r := &t.rules[i]
		if found[i].fired = r.holds(p, found[i], found); !found[i].fired {
			continue
		}
		votes := r.Weight * float64(max(1, min(found[i].different, r.UpTo)))
		if r.Skill != "" {
			skills = skills.add(r.Skill, votes)
		}
		for _, l := range r.labels {
			labels = labels.add(l, votes)
		}
		if r.Skill != "" || len(r.labels) > 0 {
			tag.Rules = append(tag.Rules, r.Name)
		}
	}
	if skill, ok := t.namedSkill(p.lower, task.Skills); ok {
		skills = skills.add(skill, sureVotes)
		tag.Rules = append(tag.Rules, "declared-skill")
	}
	skills = append(skills.ranked(), tally[string]{}, tally[string]{})
	if best := skills[0]; best.votes >= minVotes {
		tag.Skill, tag.Confidence = best.choice, best.votes/(best.votes+skills[1].votes+sureVotes)
	}
	for _, l := range slices.Backward(labels.ranked()) {
		tag.Context[l.choice.name] = l.choice.value
	}
	return tag
}

func (t *Tagger) findWords(lower string) []evidence {
	found := make([]evidence, len(t.rules))
	seen := make([]bool, t.phrases.count)
	t.phrases.find(lower, func(m match) {
		found[m.rule].matches++
		if !seen[m.phrase] {
			seen[m.phrase] = true
			found[m.rule].different++
		}
	})
	return found
}

// namedSkill finds a skill that the text names and an agent declares, but that
// no rule knows: "refunds" in "I want a refund".
func (t *Tagger) namedSkill(lower string, declared []string) (string, bool) {
	for _, skill := range declared {
		skill = normal(skill)
		stem := strings.TrimSuffix(skill, "s")
		if len(stem) < 3 || skill == fallbackSkill || !strings.Contains(lower, stem) ||
			slices.ContainsFunc(t.rules, func(r rule) bool { return r.Skill == skill }) {
			continue
		}
		var name phrases
		name.add(skill, 0, false)
		named := false
		if name.find(lower, func(match) { named = true }); named {
			return skill, true
		}
	}
	return "", false
}

// poll adds up votes.
type poll[C comparable] []tally[C]

type tally[C comparable] struct {
	choice C
	votes  float64
}

func (p poll[C]) add(choice C, votes float64) poll[C] {
	for i := range p {
		if p[i].choice == choice {
			p[i].votes += votes
			return p
		}
	}
	return append(p, tally[C]{choice, votes})
}

// ranked puts the most votes first. The earlier rule wins a tie.
func (p poll[C]) ranked() poll[C] {
	slices.SortStableFunc(p, func(a, b tally[C]) int { return cmp.Compare(b.votes, a.votes) })
	return p
}
