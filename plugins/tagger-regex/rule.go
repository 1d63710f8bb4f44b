package regextagger

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// usersWeight is the vote of a rule that states none. It is more than the
// default rules give any skill.
const usersWeight = 100

const maxWeight = 1_000_000

// paperLabels are the labels that accept only these values.
var paperLabels = map[string][]string{
	"difficulty": {"easy", "medium", "hard"},
	"dependency": {"isolated", "chained"},
	"tool_use":   {"yes", "no"},
}

// rule is a [Rule] made ready to run.
type rule struct {
	Rule
	labels       []label
	pattern      *pattern
	metadata     map[string]*regexp.Regexp
	with, unless []int
}

type label struct{ name, value string }

// add compiles the next rule.
func (t *Tagger) add(source Rule) (err error) {
	r := rule{Rule: source, metadata: make(map[string]*regexp.Regexp)}
	r.Skill, r.Weight = normal(r.Skill), cmp.Or(r.Weight, usersWeight)
	if r.Name = cmp.Or(r.Name, r.Skill); r.Name == "" {
		return errors.New("give it a name or a skill")
	}
	if inRange := r.Weight > 0 && r.Weight <= maxWeight; !inRange {
		return fmt.Errorf("its weight %v is out of range: use a positive number up to %d", r.Weight, maxWeight)
	}
	if r.labels, err = readLabels(r.Context); err != nil {
		return err
	}
	for _, phrase := range r.Words {
		if !t.phrases.add(phrase, len(t.rules), r.Endings) {
			return errors.New("one of its words is empty: remove it")
		}
	}
	if r.Pattern != "" {
		if r.pattern, err = compilePattern(r.Pattern); err != nil {
			return fmt.Errorf("pattern: %w (the syntax is RE2, without look-around)", err)
		}
	}
	for key, source := range r.Metadata {
		if r.metadata[key], err = regexp.Compile(source); err != nil {
			return fmt.Errorf("metadata.%s: %w", key, err)
		}
	}
	if r.with, err = t.earlier(r.With); err != nil {
		return err
	}
	if r.unless, err = t.earlier(r.Unless); err != nil {
		return err
	}
	t.rules = append(t.rules, r)
	return nil
}

func (t *Tagger) earlier(names []string) ([]int, error) {
	indexes := make([]int, len(names))
	for i, name := range names {
		if indexes[i] = slices.IndexFunc(t.rules, func(r rule) bool { return r.Name == name }); indexes[i] < 0 {
			return nil, fmt.Errorf("no rule before it is named %q: check the name, or move that rule up", name)
		}
	}
	return indexes, nil
}

func readLabels(context map[string]string) ([]label, error) {
	var labels []label
	for name, value := range context {
		l := label{normal(name), normal(value)}
		l.value = cmp.Or(map[string]string{"true": "yes", "false": "no"}[l.value], l.value)
		if l.name == "" || l.value == "" {
			return nil, errors.New("context: give each label a name and a value")
		}
		if allowed, ok := paperLabels[l.name]; ok && !slices.Contains(allowed, l.value) {
			return nil, fmt.Errorf("context: %s cannot be %q: use %s", l.name, value, strings.Join(allowed, ", "))
		}
		labels = append(labels, l)
	}
	return labels, nil
}

func normal(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// evidence is what one text showed of one rule.
type evidence struct {
	matches, different int
	fired              bool
}

// passage is the part of a task that the rules look at.
type passage struct {
	text, lower string
	length      int // in characters
	metadata    map[string]any
}

// holds checks the conditions, the cheapest first.
func (r *rule) holds(p *passage, own evidence, all []evidence) bool {
	fired := func(i int) bool { return all[i].fired }
	switch {
	case len(r.Words) > 0 && own.matches < max(r.AtLeast, 1),
		p.length < r.MinLength,
		r.MaxLength > 0 && p.length > r.MaxLength,
		slices.ContainsFunc(r.with, func(i int) bool { return !fired(i) }),
		slices.ContainsFunc(r.unless, fired):
		return false
	}
	for key, expr := range r.metadata {
		if value, ok := p.metadata[key]; !ok || !expr.MatchString(fmt.Sprint(value)) {
			return false
		}
	}
	return r.pattern == nil || r.pattern.matches(p.text, p.lower)
}
