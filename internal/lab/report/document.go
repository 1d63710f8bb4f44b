package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
)

// Printable is a report that can be laid out for a terminal and for a browser.
// A script gets its exported fields as JSON.
type Printable interface {
	document(terminal bool) document
}

// document is the layout of a report. A terminal shows neither its title nor its charts.
type document struct {
	Title, Verdict, About, Legend string
	Sections                      []section
	// closing is the last lines in a terminal, which are not wrapped.
	closing string
}

type section struct {
	Title, Size, About string
	Table              table
	Charts             []chart
	Ranges             *ranges
	// Details have captions, under which a page folds them away.
	Details []table
}

// Text writes a report for a terminal.
func Text(w io.Writer, r Printable) error {
	var out strings.Builder
	d := r.document(true)
	paragraphs(&out, d.Verdict, d.About, d.Legend)
	for _, s := range d.Sections {
		if out.Len() > 0 {
			out.WriteString("\n")
		}
		paragraphs(&out, strings.TrimSuffix(s.Title+": "+s.Size, ": "), s.About)
		for _, t := range append([]table{s.Table}, s.Details...) {
			t.write(&out)
		}
	}
	_, err := io.WriteString(w, out.String()+d.closing)
	return err
}

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// HTML writes a report as one page that loads nothing and runs no script.
func HTML(w io.Writer, r Printable) error { return page.Execute(w, r.document(false)) }
