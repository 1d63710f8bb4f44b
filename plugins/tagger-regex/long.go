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
)

var (
	asks = regexp.MustCompile(`(?im)\?\W*$|(^|[.:] +)\W*(please|can you|could you|i need|i want|what|who|why|how|which|when did|where|` +
		`write|draft|rewrite|translate|summari[sz]e|proofread|fix|debug|implement|refactor|review|find|search|look up|compare|explain|` +
		`analy[sz]e|extract|plot|list|solve|compute|calculate|evaluate|prove|tell me|give me|go on|continue)\b`)
	pointsAhead = regexp.MustCompile(`(?i)\b(the following|below|this|these|attached)\b|:\s*$`)
	pointsBack  = regexp.MustCompile(`(?i)\b(this|it|that|above|these)\b`)
	sentenceEnd = regexp.MustCompile(`[.!?] +`)
)

// tagLong tags the request in a long text. That is its last paragraph if it
// asks for something, else its first if that introduces the rest, else as many
// of the last ones as it takes to be sure.
func (t *Tagger) tagLong(task sdk.Task) sdk.Tag {
	text := strings.TrimSpace(strings.ReplaceAll(task.Text, "\r\n", "\n"))
	tail := text[max(0, len(text)-longText):]
	start := lastPassage(tail)
	last := tail[start:]
	tag := t.tag(last, task)
	if asks.MatchString(last) {
		if sure(tag) || !pointsBack.MatchString(last) {
			return tag
		}
	} else if first := firstPassage(text); asks.MatchString(first) && pointsAhead.MatchString(first) {
		if opening := t.tag(first, task); sure(opening) {
			return opening
		}
	}
	for start > 0 && !sure(tag) {
		// Growing by half at least keeps the work linear.
		for least := (len(tail) - start) * 3 / 2; start > 0 && len(tail)-start <= least; {
			start = lastPassage(tail[:start])
		}
		tag = t.tag(tail[start:], task)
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
	// Sentences with figures just before a question are its givens.
	i := len(ends) - 1
	for i > 0 && strings.ContainsAny(text[start+ends[i-1][1]:start+ends[i][1]], "0123456789") {
		i--
	}
	return start + ends[i][1]
}
