package dataset

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// notation is a file's decimal mark.
type notation string

const (
	decimalPoint notation = "."
	decimalComma notation = ","
	// undecided is the notation of a file in which no number shows its mark.
	undecided notation = ""
)

var (
	// ambiguous matches 1,234 and 1.234: a thousand or so, or one or so.
	ambiguous = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	grouped   = regexp.MustCompile(`^[1-9]\d{0,2}([.,]\d{2,3})*[.,]\d{3}$`)
	numeric   = regexp.MustCompile(`^[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?$`)
)

// blank reports whether a cell says that there is no value.
func blank(cell string) bool {
	switch strings.ToLower(strings.TrimSpace(cell)) {
	case "", "-", "–", "—", "na", "n/a", "#n/a", "null", "nan", "none":
		return true
	}
	return false
}

// digits strips what a spreadsheet shows around and inside a number.
func digits(cell string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) || strings.ContainsRune("%'’", r) {
			return -1
		}
		return r
	}, cell)
}

// shownBy returns the decimal mark that a cell proves, if any.
func shownBy(cell string) notation {
	text := digits(cell)
	last := strings.LastIndexAny(text, ".,")
	if last < 0 || !numeric.MatchString(text) || ambiguous.MatchString(text) {
		return undecided
	}
	mark := notation(text[last : last+1])
	if strings.Count(text, string(mark)) > 1 {
		return mark.other()
	}
	return mark
}

func (n notation) other() notation {
	if n == decimalComma {
		return decimalPoint
	}
	return decimalComma
}

func (n notation) number(cell string) (float64, error) {
	text := digits(cell)
	if shown := shownBy(cell); shown != undecided {
		n = shown
	} else if n == undecided && ambiguous.MatchString(text) {
		return 0, fmt.Errorf("%q could be a decimal or thousands; save it without thousands marks, or with a fourth decimal", cell)
	}
	whole, fraction := text, ""
	if at := strings.Index(text, string(n)); n != undecided && at >= 0 {
		whole, fraction = text[:at], "."+text[at+1:]
	}
	if grouped.MatchString(whole) {
		whole = strings.ReplaceAll(whole, string(n.other()), "")
	}
	value, err := strconv.ParseFloat(whole+fraction, 64)
	if err != nil || !numeric.MatchString(text) {
		return 0, fmt.Errorf("%q is not a number; correct it or leave it empty", cell)
	}
	if strings.Contains(cell, "%") {
		value /= 100
	}
	return value, nil
}

// grades are Inspect's scores: correct, incorrect, partly correct and no answer.
var grades = map[string]float64{"C": 1, "I": 0, "P": 0.5, "N": 0}

func (n notation) score(cell string) (float64, error) {
	if grade, ok := grades[strings.TrimSpace(cell)]; ok {
		return grade, nil
	}
	switch strings.ToLower(strings.TrimSpace(cell)) {
	case "true", "yes", "y", "pass", "passed", "success", "correct":
		return 1, nil
	case "false", "no", "n", "fail", "failed", "failure", "incorrect":
		return 0, nil
	}
	if text := digits(cell); text == "1.000" || text == "1,000" {
		return 1, nil // no score is a thousand
	}
	value, err := n.number(cell)
	if err != nil || value < 0 || value > 1 {
		return 0, fmt.Errorf("%q is not a score; use a number from 0 to 1, a percentage, or pass and fail", cell)
	}
	return value, nil
}
