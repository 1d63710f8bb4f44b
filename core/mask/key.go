package mask

import (
	"regexp"
	"strings"
)

const minKeyBytes = 20

var (
	// vendorKey matches the keys that say by their first letters what they are.
	vendorKey = regexp.MustCompile(`\b(?:` +
		`(?:sk|xai|pplx|tvly|nvapi|glpat|pypi|xapp|xox[a-z])-[\w-]{16,}|` +
		`(?:[srp]k_(?:live|test)|sk|whsec|gh[pousr]|github_pat|hf|gsk|r8|npm|shpat|dop_v1|lsv2|pcsk)_\w{16,}|` +
		`(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|(?:ya29|SG)\.[\w.-]{20,}[\w-]|` +
		`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`)
	// secretLabel matches the words that introduce any other key.
	secretLabel = regexp.MustCompile(`(?i)(?:(?:key|token|secret|password)["']?(?: is|\s*[:=])|bearer|authorization\W+basic)[\s"']*$`)
	privateKey  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)`)
)

func findKeys(text string) []match {
	var found []match
	if strings.Contains(text, "PRIVATE KEY") {
		for _, place := range privateKey.FindAllStringIndex(text, -1) {
			found = append(found, match{place[0], place[1], key})
		}
	}
	// Any word that is long enough has one of the bytes that this loop stops at.
	for end := 0; end < len(text); end += minKeyBytes {
		start := end
		for isKeyByte(at(text, end)) {
			end++
		}
		for end > start && isKeyByte(at(text, start-1)) {
			start--
		}
		word := strings.TrimRight(text[start:end], ".")
		if !looksRandom(word) {
			continue
		}
		if isSecret(before(text, start), word) {
			found = append(found, match{start, start + len(word), key})
		}
		for _, place := range vendorKey.FindAllStringIndex(word, -1) {
			found = append(found, match{start + place[0], start + place[1], key})
		}
	}
	return found
}

func isKeyByte(b byte) bool {
	return isLetter(b) || isDigit(b) || b == '-' || b == '_' || b == '.' || b == '/' || b == '+'
}

func isSecret(label, word string) bool {
	return looksRandom(word) && !strings.Contains(word, " ") && secretLabel.MatchString(label)
}

// looksRandom tells a key from a long name, such as sk-learn-compatible-estimator.
func looksRandom(word string) bool {
	for i, letters := 0, 0; len(word) >= minKeyBytes && i < len(word); i++ {
		if letters++; !isLetter(word[i]) {
			letters = 0
		}
		if isDigit(word[i]) || letters == 16 {
			return true
		}
	}
	return false
}
