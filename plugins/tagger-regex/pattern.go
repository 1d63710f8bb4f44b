package regextagger

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// pattern is an expression that is tried only on lines with a literal that
// every match must contain. A substring search is far faster than regexp.
type pattern struct {
	expr     *regexp.Regexp
	literals []string // in lower case; nil if a match needs none
}

func compilePattern(source string) (*pattern, error) {
	expr, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &pattern{expr: expr, literals: required(tree)}, nil
}

// matches reports a match within a line of text. lower is text in lower case.
func (p *pattern) matches(text, lower string) bool {
	if !p.possible(lower) {
		return false
	}
	for more := true; more; {
		var line, lowerLine string
		line, text, more = strings.Cut(text, "\n")
		lowerLine, lower, _ = strings.Cut(lower, "\n")
		if p.possible(lowerLine) && p.expr.MatchString(strings.TrimSuffix(line, "\r")) {
			return true
		}
	}
	return false
}

func (p *pattern) possible(lower string) bool {
	return p.literals == nil || slices.ContainsFunc(p.literals, func(l string) bool { return strings.Contains(lower, l) })
}

// required returns literals of which every match contains one, or nil.
func required(tree *syntax.Regexp) []string {
	switch tree.Op {
	case syntax.OpLiteral:
		literal := string(tree.Rune)
		if tree.Flags&syntax.FoldCase != 0 && utf8.RuneCountInString(literal) != len(literal) {
			return nil // beyond ASCII, folding is more than lower case
		}
		return []string{strings.ToLower(literal)}
	case syntax.OpCapture, syntax.OpPlus:
		return required(tree.Sub[0])
	case syntax.OpRepeat:
		if tree.Min > 0 {
			return required(tree.Sub[0])
		}
	case syntax.OpAlternate:
		var all []string
		for _, branch := range tree.Sub {
			literals := required(branch)
			if literals == nil {
				return nil
			}
			all = append(all, literals...)
		}
		return all
	case syntax.OpConcat:
		var best []string
		for _, part := range tree.Sub {
			if literals := required(part); shortest(literals) > shortest(best) {
				best = literals
			}
		}
		return best
	}
	return nil
}

func shortest(literals []string) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
