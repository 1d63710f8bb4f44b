package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"cadmas/internal/lab/episode"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

type section struct {
	Title, Size, About string
	Table              table
	Charts             []chart
	Ranges             *ranges
	Details            []table
}

// HTML writes the report as one page that loads nothing and runs no script.
func (r Report) HTML(w io.Writer) error {
	var sections []section
	if r.Overall != nil {
		sections = append(sections, section{Title: "Overall", Size: count(len(r.Cases), "case"), About: r.Overall.worst(), Table: r.Overall.table()})
	}
	for _, c := range r.Cases {
		s := section{Title: c.Name, Size: c.size(), About: strings.TrimSpace(c.About + " " + c.escalation()), Table: c.comparison(false), Charts: []chart{c.regretChart()}}
		if c.Best.Figures[episode.Cost] != nil {
			s.Charts = append(s.Charts, c.frontierChart())
		}
		if len(c.Singles) > 0 {
			s.Details = []table{c.byAgent(), c.byContext()}
		}
		sections = append(sections, s)
	}
	return page.Execute(w, map[string]any{"Title": r.Title, "About": r.About, "Legend": r.legend(), "Sections": sections})
}
