package mask

import (
	"regexp"
	"strings"
)

const (
	// unspaced matches the scripts whose words touch an address. A mailbox or a
	// domain is written all in them, or not in them at all.
	unspacedScripts = `\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}`
	unspaced        = `[` + unspacedScripts + `]`
	spaced          = `[^\P{L}` + unspacedScripts + `]\pM*`

	maxMailboxBytes = 128
	maxDomainBytes  = 255
)

var (
	mailbox = regexp.MustCompile(`(?:(?:` + spaced + `|\w)(?:` + spaced + `|[\w.%+'-])*|` + unspaced + `{1,6})$`)
	domain  = regexp.MustCompile(`^(?:(?:(?:` + spaced + `|[\d-])+\.)+(?:` + spaced + `){2,}|` + unspaced + `+\.(?:[a-z]{2,}|` + unspaced + `{2}))`)
)

func findEmails(text string) []match {
	return append(findAround(text, "@"), findAround(text, "%40")...) // as a URL spells it
}

func findAround(text, atSign string) (found []match) {
	for from := 0; ; {
		i := strings.Index(text[from:], atSign)
		if i < 0 {
			return found
		}
		sign, after := from+i, from+i+len(atSign)
		if host := domain.FindString(text[after:min(len(text), after+maxDomainBytes)]); host != "" {
			if name := mailbox.FindString(text[max(from, sign-maxMailboxBytes):sign]); name != "" {
				found = append(found, match{sign - len(name), after + len(host), email})
			}
		}
		from = after
	}
}
