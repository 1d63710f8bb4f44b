package regextagger

import (
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"

	"cadmas/plugins/sdk"
)

const (
	// maxField is the length up to which a block such as <ticket>INC-42</ticket>
	// is a detail of the request.
	maxField = 64
	// maxUnclosed bounds how often a text is searched to its end in vain.
	maxUnclosed = 64
)

var (
	// blockStart also finds fences, since tags in code are no blocks.
	blockStart = regexp.MustCompile("```" + `|<([A-Za-z][\w:.-]*)(?:\s[^<>]{0,300})?>|\[([A-Za-z][\w -]{2,40})\]`)
	// noteName is that of a block which a framework adds for the model.
	noteName = regexp.MustCompile(`(?i)(^|[^a-z])(system|reminder|env|environment|context|tool|functions|skill|mcp|instruction|rule|` +
		`memory|memories|note|metadata|info|workspace|ide|editor|session|runtime)s?($|[^a-z])`)
	// requestName is that of a block which holds the user's own words.
	requestName = regexp.MustCompile(`(?i)^((user|human|customer)[_-]?(query|message|input|prompt|request|question)?|task|query|question|request)$`)
	pointsAt    = regexp.MustCompile(`(?i)\b(the following|below|above|this|these|here|attached)\b|:\s*$`)
)

// block is a tagged part of a text, such as <env>…</env> or [CONTEXT]…[/CONTEXT].
type block struct {
	name, content string
	start, end    int
}

// request returns a text without the blocks that were wrapped around the user's
// words, whose talk of tools and files would outvote them. A block stays if it
// may be what the user asks about.
func (t *Tagger) request(text string) string {
	found := blocks(text)
	if found == nil {
		return text
	}
	var asked []string
	for _, b := range found {
		if requestName.MatchString(b.name) {
			asked = append(asked, b.content)
		}
	}
	if asked != nil {
		// What stands outside may be the request too: "Translate <question>…</question>".
		outside := without(text, found, func(block) bool { return true })
		return strings.TrimSpace(outside + "\n\n" + strings.Join(asked, "\n\n"))
	}
	isNote := func(b block) bool { return noteName.MatchString(b.name) }
	bare := without(text, found, func(b block) bool { return isNote(b) || b.end-b.start > maxField })
	if bare != "" && (!pointsAt.MatchString(bare) || sure(t.tagRequest(bare, sdk.Task{}))) {
		return bare
	}
	if rest := without(text, found, isNote); rest != "" {
		return rest
	}
	return text
}

// blocks returns the outermost blocks of a text, in order. HTML is no block.
func blocks(text string) (found []block) {
	if !strings.Contains(text, "</") && !strings.Contains(text, "[/") {
		return nil
	}
	unclosed := map[string]bool{}
	for from := 0; len(unclosed) < maxUnclosed; {
		at := blockStart.FindStringSubmatchIndex(text[from:])
		if at == nil {
			break
		}
		b, closing := block{start: from + at[0]}, "```"
		if at[2] >= 0 {
			b.name = text[from+at[2] : from+at[3]]
			closing = "</" + b.name + ">"
		} else if at[4] >= 0 {
			b.name = text[from+at[4] : from+at[5]]
			closing = "[/" + b.name + "]"
		}
		if from += at[1]; unclosed[closing] {
			continue
		}
		content, _, closed := strings.Cut(text[from:], closing)
		if !closed {
			unclosed[closing] = true
			continue
		}
		from += len(content) + len(closing)
		b.content, b.end = content, from
		if noteName.MatchString(b.name) || requestName.MatchString(b.name) || at[2] >= 0 && atom.Lookup([]byte(strings.ToLower(b.name))) == 0 {
			found = append(found, b)
		}
	}
	return found
}

func without(text string, found []block, drop func(block) bool) string {
	var kept strings.Builder
	from := 0
	for _, b := range found {
		if drop(b) {
			kept.WriteString(text[from:b.start])
			from = b.end
		}
	}
	return strings.TrimSpace(kept.String() + text[from:])
}
