package mask

import (
	"regexp"
	"slices"
	"strings"
)

const (
	minDigits     = 7
	minCardDigits = 13
	maxDigits     = 19
)

// group is the place of some digits that nothing separates.
type group struct{ start, end int }

func (g group) size() int { return g.end - g.start }

// findNumbers finds IBANs, cards and phones. A row of digits may hold several
// numbers, as a card and its expiry date do, so each group is tried as a start.
func findNumbers(text string) []match {
	var found []match
	for i := 0; i < len(text); i++ {
		if !isDigit(text[i]) {
			continue
		}
		if m, ok := ibanAt(text, i-2); ok {
			found, i = append(found, m), m.end-1
			continue
		}
		var buffer [maxDigits]group
		groups := groupsAt(text, i, buffer[:0])
		if m, ok := longestNumber(text, groups); ok {
			found, i = append(found, m), m.end-1
			continue
		}
		for isDigit(at(text, i+1)) {
			i++
		}
	}
	return found
}

// groupsAt appends the groups from i on that could make one number.
func groupsAt(text string, i int, groups []group) []group {
	for digits := 0; isDigit(at(text, i)); {
		g := group{i, i}
		for isDigit(at(text, g.end)) {
			g.end++
		}
		if digits += g.size(); digits > maxDigits {
			break
		}
		groups = append(groups, g)
		separators := " \t-./()"
		if digits < minCardDigits { // a line can break inside a number
			separators = " \t-./()\r\n"
		}
		for i = g.end; i < g.end+3 && strings.IndexByte(separators, at(text, i)) >= 0; {
			i++
		}
	}
	return groups
}

func longestNumber(text string, groups []group) (match, bool) {
	var buffer [maxDigits]byte
	digits := buffer[:0]
	for _, g := range groups {
		digits = append(digits, text[g.start:g.end]...)
	}
	for ; len(digits) >= minDigits; groups = groups[:len(groups)-1] {
		first, last := groups[0], groups[len(groups)-1]
		isFraction := at(text, first.start-1) == '.' && isDigit(at(text, first.start-2))
		isAbroad := at(text, first.start-1) == '+' && len(digits) < 16
		if !isFraction && !isAbroad && groupedLikeCard(groups) && isCard(string(digits)) {
			return match{first.start, last.end, card}, true
		}
		if m, ok := phoneAt(text, groups, len(digits)); ok {
			return m, true
		}
		digits = digits[:len(digits)-last.size()]
	}
	return match{}, false
}

// groupedLikeCard accepts groups of four digits or more, and groups of one size.
func groupedLikeCard(groups []group) bool {
	return !slices.ContainsFunc(groups[:len(groups)-1], func(g group) bool { return g.size() < 4 }) ||
		!slices.ContainsFunc(groups, func(g group) bool { return g.size() != groups[0].size() })
}

// issued matches the first digits and the lengths that the card networks use.
var issued = regexp.MustCompile(`^(?:4\d{12}|3[068]\d{12}|3[47]\d{13}|(?:2[2-7]|3[0589]|[45]\d|8[126]|9[78])\d{14}|(?:4\d|35|5[0678])\d{17}|6\d{15,18})$`)

// isCard checks the Luhn sum too, which nine in ten other numbers fail.
func isCard(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return len(digits) >= minCardDigits && sum%10 == 0 && issued.MatchString(digits)
}

// ibanCountries lists the countries by the length of their IBANs.
var ibanCountries = [...]string{
	15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "LY PT ST", 26: "DZ IR IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB MA NI PL SV",
	29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}

// ibanAt checks the country, the length and the check digits of ISO 13616.
func ibanAt(text string, start int) (match, bool) {
	if !isLetter(at(text, start)) || !isLetter(at(text, start+1)) {
		return match{}, false
	}
	country := strings.ToUpper(text[start : start+2])
	length := slices.IndexFunc(ibanCountries[:], func(countries string) bool { return strings.Contains(countries, country) })
	var signs []byte
	end := start
	for ; len(signs) < length; end++ {
		switch b := at(text, end); {
		case isLetter(b) || isDigit(b):
			signs = append(signs, b)
		case b != ' ' && b != '-' && b != '.' && b != '\n':
			return match{}, false
		}
	}
	if length < 0 {
		return match{}, false
	}
	rest := 0
	for _, b := range append(signs[4:], signs[:4]...) {
		if isDigit(b) {
			rest = (rest*10 + int(b-'0')) % 97
		} else {
			rest = (rest*100 + int(b|0x20-'a') + 10) % 97
		}
	}
	return match{start, end, iban}, rest == 1
}
