package regextagger

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// pattern is an expression that is tried only on lines with a literal that
// every match must contain. A substring search is far faster than regexp.
type pattern struct {
	expr     *regexp.Regexp
	literals []literal // nil if a match needs none
}

// literal is sought as it stands or, if folded, in the lower-case text.
type literal struct {
	text   string
	folded bool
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
	if !p.possible(text, lower) {
		return false
	}
	for more := true; more; {
		var line, lowerLine string
		line, text, more = strings.Cut(text, "\n")
		lowerLine, lower, _ = strings.Cut(lower, "\n")
		if p.possible(line, lowerLine) && p.expr.MatchString(strings.TrimSuffix(line, "\r")) {
			return true
		}
	}
	return false
}

func (p *pattern) possible(text, lower string) bool {
	for _, l := range p.literals {
		if l.folded && strings.Contains(lower, l.text) || !l.folded && strings.Contains(text, l.text) {
			return true
		}
	}
	return p.literals == nil
}

// required returns literals of which every match contains one, or nil.
func required(tree *syntax.Regexp) []literal {
	switch tree.Op {
	case syntax.OpLiteral:
		text := string(tree.Rune)
		if tree.Flags&syntax.FoldCase == 0 {
			return []literal{{text, false}}
		}
		if len(tree.Rune) == len(text) { // beyond ASCII, folding is more than lower case
			return []literal{{lowerCase(text), true}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(tree.Sub[0])
	case syntax.OpRepeat:
		if tree.Min > 0 {
			return required(tree.Sub[0])
		}
	case syntax.OpAlternate:
		var all []literal
		for _, branch := range tree.Sub {
			literals := required(branch)
			if literals == nil {
				return nil
			}
			all = append(all, literals...)
		}
		return all
	case syntax.OpConcat:
		var best []literal
		for _, part := range tree.Sub {
			if literals := required(part); shortest(literals) > shortest(best) {
				best = literals
			}
		}
		return best
	}
	return nil
}

func shortest(literals []literal) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}
