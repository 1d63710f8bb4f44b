// Package reasoning separates a model's answer from the thinking that reasoning
// models write around it.
package reasoning

import (
	"regexp"
	"strings"
)

const names = `(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad)`

var (
	opening = regexp.MustCompile(`(?i)<` + names + `>|\[think\]`)
	closing = regexp.MustCompile(`(?i)</` + names + `>|\[/think\]`)
	// startsThinking must be given text that starts a line.
	startsThinking = regexp.MustCompile(`\A[ \t]*(?:` + opening.String() + `)`)
)

// Strip returns text without its <think> parts and the like. A part that never
// ends runs to the end of the text. Tags that are quoted, within a line or in
// fenced code, stay.
func Strip(text string) string {
	var answer strings.Builder
	fenced := false
	for rest := afterUnopened(text); rest != ""; {
		if tag := startsThinking.FindString(rest); tag != "" && !fenced {
			rest = afterClosing(rest, strings.Trim(tag, " \t<>[]"))
			continue
		}
		line, _, _ := strings.Cut(rest, "\n")
		line = rest[:min(len(line)+1, len(rest))]
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			fenced = !fenced
		}
		answer.WriteString(line)
		rest = rest[len(line):]
	}
	return answer.String()
}

func afterClosing(text, name string) string {
	for at := closing.FindStringIndex(text); at != nil; at = closing.FindStringIndex(text) {
		closed := strings.Trim(text[at[0]:at[1]], "</>[]")
		if text = text[at[1]:]; strings.EqualFold(closed, name) {
			return strings.TrimLeft(text, " \t")
		}
	}
	return ""
}

// afterUnopened drops thinking whose opening tag was part of the prompt, as it
// is in some chat templates.
func afterUnopened(text string) string {
	at := closing.FindStringIndex(text)
	if at == nil || opening.MatchString(text[:at[0]]) {
		return text
	}
	before, after := text[:at[0]], text[at[1]:]
	restOfLine, _, _ := strings.Cut(after, "\n")
	restOfLine = strings.TrimSpace(restOfLine)
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	endsProse := (restOfLine == "" || strings.HasPrefix(restOfLine, "```")) && strings.Count(before, "```")%2 == 0
	if startsLine || endsProse {
		return strings.TrimLeft(after, " \t")
	}
	return text
}
