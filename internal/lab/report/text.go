package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"cadmas/internal/lab/episode"
)

// Text writes the report for a terminal.
func (r Report) Text(w io.Writer) error {
	var out strings.Builder
	paragraph(&out, r.About)
	paragraph(&out, r.legend())
	for _, c := range r.Cases {
		out.WriteString("\n")
		paragraph(&out, c.Name+": "+c.size())
		paragraph(&out, c.About)
		c.comparison(true).write(&out)
		paragraph(&out, c.escalation())
		if len(c.Singles) > 0 && (len(c.Policies) == 1 || c.Best.Figures[episode.Cost] != nil) {
			c.byAgent().write(&out)
		}
		if len(c.Singles) > 0 && len(c.Policies) == 1 {
			c.byContext().write(&out)
		}
	}
	if r.Overall != nil {
		fmt.Fprintf(&out, "\nOver all %d\n", len(r.Cases))
		r.Overall.table().write(&out)
		paragraph(&out, r.Overall.worst())
	}
	if s := r.Sidecar; s != nil {
		where := "--url " + quoted(s.URL) + " --namespace " + quoted(s.Namespace)
		fmt.Fprintf(&out, "\nThe sidecar keeps these decisions; --json lists their ids. To see the last, and what was learned:\n"+
			"  sidecar explain %s %s\n  sidecar beliefs %[2]s\n", quoted(s.Decisions[len(s.Decisions)-1].ID), where)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

var shellWord = regexp.MustCompile(`^[\w./:-]+$`)

// quoted makes one word of a shell command.
func quoted(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(plain(text), "'", `'\''`) + "'"
}

func (t table) write(out *strings.Builder) {
	if t.Caption != "" {
		out.WriteString("\n" + plain(t.Caption) + "\n")
	}
	var padded strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, heading := range t.Head {
		fmt.Fprint(columns, "\t", plain(strings.TrimSuffix(heading, ", points")))
	}
	for _, row := range t.Rows {
		fmt.Fprintln(columns)
		for _, c := range row {
			fmt.Fprint(columns, "\t", plain(strings.TrimSpace(c.Text+" "+c.Aside)))
		}
	}
	_ = columns.Flush() // a strings.Builder cannot fail
	for line := range strings.Lines(padded.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

const lineWidth = 100

func paragraph(out *strings.Builder, text string) {
	width := 0
	for word := range strings.FieldsSeq(plain(text)) {
		if width > 0 && width+len(word) >= lineWidth {
			out.WriteString("\n")
			width = 0
		} else if width > 0 {
			out.WriteString(" ")
		}
		out.WriteString(word)
		width += len(word) + 1
	}
	if width > 0 {
		out.WriteString("\n")
	}
}

// plain keeps a name from a user's file from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
