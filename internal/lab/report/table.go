package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize/english"
)

type table struct {
	Caption string
	Head    []string
	Rows    [][]cell
}

// cell is a value and, as an aside, its interval.
type cell struct {
	Text, Aside string
}

// add appends a row, and leaves out the values that have no heading. An estimate
// is shown as a percentage.
func (t *table) add(values ...any) {
	row := make([]cell, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case cell:
			row[i] = v
		case *Estimate:
			row[i] = cellOf(v, func(share float64) string { return fixed(100*share, 1) })
		default:
			row[i].Text = fmt.Sprint(v)
		}
	}
	t.Rows = append(t.Rows, row[:len(t.Head)])
}

func (t table) write(out *strings.Builder) {
	if t.Rows == nil {
		return
	}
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

// paragraphs wraps each text that is not empty.
func paragraphs(out *strings.Builder, texts ...string) {
	for _, text := range texts {
		paragraph(out, text)
	}
}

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

func fixed(value float64, decimals int) string {
	if math.Abs(value) < 0.5*math.Pow10(-decimals) {
		value = 0 // not "-0.0"
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// significant keeps three digits, without an exponent.
func significant(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func cellOf(e *Estimate, format func(float64) string) cell {
	switch {
	case e == nil:
		return cell{}
	case e.Interval == nil:
		return cell{Text: format(e.Mean)}
	}
	return cell{format(e.Mean), "[" + format(e.Interval[0]) + ", " + format(e.Interval[1]) + "]"}
}

func count(n int, noun string) string { return fmt.Sprint(n, " ", english.PluralWord(n, noun, "")) }
