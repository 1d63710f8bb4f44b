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
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && isKeyByte(text[end]); {
			end++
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
	return len(word) >= minKeyBytes && (strings.ContainsAny(word, "0123456789") || word != strings.ToLower(word))
}
