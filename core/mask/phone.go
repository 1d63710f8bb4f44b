package mask

import (
	"regexp"
	"strings"
)

var (
	// national matches numbers as people write them without their country's code.
	national = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}`,  // North America
		`1?[2-9]\d\d[2-9]\d{6}`,                                  // the same, unbroken
		`\(\d{2,5}\)[ -]?\d{3,5}[ -]?\d{3,4}`,                    // an area code in brackets
		`\(?0[1-9](?:[ ./)-]{0,3}\d){7,10}`,                      // a trunk prefix, as in most of the world
		`00[ -]?[1-9](?:[ .()-]{0,2}\d){9,13}`,                   // the international prefix
		`(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}`,               // China
		`[78][ -]?\(?[3489]\d\d\)?[ -]?\d{3}[ -]?\d\d[ -]?\d\d`,  // Russia
		`[6-9]\d{4}[ -]?\d{5}`,                                   // India
		`[6-9]\d\d \d\d \d\d \d\d|3\d\d \d{7}|\d\d 9\d{4}-\d{4}`, // Spain, Italy, Brazil
	}, "|") + `)$`)

	// notPhone matches what starts with a date, two short dates, and a decimal fraction.
	notPhone = regexp.MustCompile(`^\(?(?:` +
		`(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d\b|(?:19|20)\d\d[01]\d[0-3]\d$|[0-3]?\d[ ./-][0-3]?\d[ ./-](?:19|20)\d\d\b|` +
		`\d\d[./]\d\d(?:[./]\d\d)?[ -]|[01]\d/\d{4}\b|\d+\.\d+$)`)

	// Where the digits alone cannot tell a phone from an order, the last of these
	// words decides, if it comes just before them.
	label = regexp.MustCompile(`(?i)^.*(?:(` +
		`\b(?:(?:tele|cell)?phone|t[eé]l[eé](?:f|ph)|tel\b|mobil|cell|celular|m[oó]vil|handy|portable|fax|call|whatsapp|sms|my number|(?:text|reach|ring|contact) me)|` +
		`тел|звон|电话|電話|手机|手機|携帯|전화|هاتف|جوال|फ़ोन|फोन|मोबाइल|โทร)|` +
		`\b(?:order|invoice|tracking|ticket|booking|ref\b|reference|confirmation|serial|isbn|sku|id\b|bestell|auftrag|rechnung|pedido|factur|commande|ordine|zam[oó]wieni|sipari)|` +
		`заказ|订单|訂單|单号|單號|编号|注文|주문|طلب|ऑर्डर|[#№])` +
		`[\pL\pM]{0,8}(?:[ .]+\pL{1,7}){0,2}[ .:=#№°"'-]*$`)
)

// phoneAt says whether these groups are a whole phone number.
func phoneAt(text string, groups []group, digits int) (match, bool) {
	start, end := groups[0].start, groups[len(groups)-1].end
	if digits > 16 || len(groups) > 7 || continues(text, end, 1) || isLetter(at(text, end)) && len(groups) == 1 {
		return match{}, false
	}
	if at(text, start-1) == '(' && strings.Contains(text[start:end], ")") {
		start--
	}
	if plus := strings.TrimRight(before(text, start), "( "); strings.HasSuffix(plus, "+") && isInternational(text, groups, digits) {
		start = strings.LastIndexByte(text[:start], '+')
		if at(text, start-1) == '(' && strings.Contains(text[start:end], ")") {
			start--
		}
		return match{start, end, phone}, true
	}
	number := text[start:end]
	if continues(text, start-1, -1) || notPhone.MatchString(number) {
		return match{}, false
	}
	shaped := national.MatchString(number) && !inName(text, start)
	if !shaped && isDigit(at(text, start-2)) && at(text, start-1) == ' ' {
		return match{}, false // no label comes before the middle of a row of numbers
	}
	lead := before(text, start)
	if words := label.FindStringSubmatch(lead[strings.LastIndexByte(lead, '\n')+1:]); words != nil {
		return match{start, end, phone}, words[1] != ""
	}
	return match{start, end, phone}, shaped
}

// isInternational tells a country's code from the second term of a sum.
func isInternational(text string, groups []group, digits int) bool {
	start := groups[0].start
	lead := strings.TrimRight(before(text, start), "( ")
	isSum := isDigit(at(lead, len(lead)-2)) || at(text, start-1) == ' ' && groups[0].size() > 3
	return digits >= 8 && text[start] != '0' && !isSum
}

// continues says whether the sign at i joins the number to more digits on that
// side, as in 112-4155552671-07 or 10:30.
func continues(text string, i, side int) bool {
	return strings.IndexByte("-.:", at(text, i)) >= 0 && isDigit(at(text, i+side))
}

// inName says whether the digits at start end a name, such as ORD-4155552671.
func inName(text string, start int) bool {
	b := at(text, start-1)
	return isLetter(b) || (b == '-' || b == '_') && isLetter(at(text, start-2))
}
