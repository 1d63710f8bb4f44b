package regextagger

import (
	"regexp"
	"strings"

	"cadmas/plugins/sdk"
)

const (
	// longText is the length from which a text is taken to be a request inside
	// other matter, such as a system prompt or a pasted document. The words of
	// that matter must not outvote the request.
	longText = 4 << 10
	// longParagraph is the length from which a paragraph may hold both.
	longParagraph = 1500
	// maxTrailers is how many passages that show no skill may follow a request.
	maxTrailers = 2
)

var (
	asks = regexp.MustCompile(`(?im)\?\W*$|^\s*(please|can you|could you|i need|i want|what|who|why|how|which|when did|where|` +
		`write|draft|rewrite|translate|summari[sz]e|proofread|fix|debug|implement|refactor|review|find|search|look up|compare|explain|` +
		`analy[sz]e|extract|plot|solve|compute|calculate|evaluate|prove|tell me|give me|go on|continue)\b`)
	pointsAhead = regexp.MustCompile(`(?i)\b(the following|below|this|these|attached)\b|:\s*$`)
	pointsBack  = regexp.MustCompile(`(?i)\b(this|it|that|above|these)\b`)
	// exhibit is a line of code, output or choices, which is part of a larger request.
	exhibit     = regexp.MustCompile("(?m)^(```|\t|    [^-*\\s]|>>>|Traceback|def |class |import |\\([A-J]\\) )")
	asksAmount  = regexp.MustCompile(`(?i)\b(how (many|much|long|far|old)|what (percent|fraction)|calculate|total)`)
	sentenceEnd = regexp.MustCompile(`[.!?] +`)
)

// tagLong tags the request in a long text, which is most often its last passage.
func (t *Tagger) tagLong(text string, task sdk.Task) sdk.Tag {
	text = strings.TrimSpace(text)
	tail := strings.ReplaceAll(text[max(0, len(text)-longText):], "\r\n", "\n")
	start := lastPassage(tail)
	last := tail[start:]
	tag := t.tag(last, task)
	asked := asks.MatchString(last)
	if asked && (sure(tag) || !pointsBack.MatchString(last)) {
		return tag
	}
	// "Summarise the following", and then the document.
	if first := firstPassage(text); !asked && asks.MatchString(first) && pointsAhead.MatchString(first) {
		if opening := t.tag(first, task); sure(opening) {
			return opening
		}
	}
	// A bug report with code and remarks on it, or a question with its choices.
	if shown := exhibit.FindAllStringIndex(tail, -1); shown != nil && len(tail)-shown[len(shown)-1][0] < longParagraph {
		return t.tag(tail[lastPassage(tail[:shown[0][0]]):], task)
	}
	// A request, and then "Keep it short" or "Thanks".
	for range maxTrailers {
		end := start
		if start = lastPassage(tail[:end]); tag.Confidence == 0 && asks.MatchString(tail[start:end]) {
			return t.tag(tail[start:], task)
		}
	}
	return tag
}

func sure(tag sdk.Tag) bool { return tag.Confidence >= 0.5 }

func firstPassage(text string) string {
	first, _, _ := strings.Cut(text[:min(len(text), 400)], "\n")
	return first
}

// lastPassage returns where the last paragraph starts or, if that is too long
// for a request, the last line or sentence.
func lastPassage(text string) int {
	text = strings.TrimRight(text, " \t\n")
	for _, separator := range []string{"\n\n", "\n"} {
		if i := strings.LastIndex(text, separator); i >= 0 && len(text)-i <= longParagraph {
			return i
		}
	}
	start := max(0, len(text)-longParagraph)
	ends := sentenceEnd.FindAllStringIndex(text[start:], -1)
	if start == 0 || len(ends) == 0 {
		return start
	}
	// Sentences with figures just before a question for an amount are its givens.
	i := len(ends) - 1
	amount := asksAmount.MatchString(text[start+ends[i][1]:])
	for amount && i > 0 && strings.ContainsAny(text[start+ends[i-1][1]:start+ends[i][1]], "0123456789") {
		i--
	}
	return start + ends[i][1]
}
