package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"cadmas/internal/spelling"
)

// table is a file as a header and rows of cells, none of them empty rows.
type table struct {
	header    row
	rows      []row
	separator rune
	// exact says that a heading is never an agent's bare name.
	exact bool
	// zoneless says that some time names no zone.
	zoneless bool
	notes    []string
}

type row struct {
	line  int
	cells []string
}

// cell is empty for a column that the row or the table does not have.
func (r row) cell(at int) string {
	if at < 0 || at >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[at])
}

// firstFilled returns -1 for an empty row.
func (r row) firstFilled() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// find returns the column of the first of some keys that the table has, or -1.
func (t *table) find(keys ...string) int {
	for _, key := range keys {
		if at := slices.IndexFunc(t.header.cells, func(heading string) bool { return spelling.Key(heading) == key }); at >= 0 {
			return at
		}
	}
	return -1
}

// headerWithin is how many rows of titles may stand above the header.
const headerWithin = 50

var errNoHeader = errors.New("is neither JSON Lines nor a sheet with a header that has a text column; start JSON Lines with its first object, or name a sheet's columns, as in text,agent-a,agent-b or text,agent,score or text,resolver")

// readTable finds the header of a CSV file, and with it the separator.
func readTable(text []byte) (table, error) {
	for _, separator := range ",;\t|" {
		in := csv.NewReader(bytes.NewReader(text))
		in.Comma, in.FieldsPerRecord, in.TrimLeadingSpace = separator, -1, separator != '\t'
		for range headerWithin {
			if cells, err := in.Read(); err == nil && (isHeader(cells) || isPromptfooHeader(cells)) {
				line, _ := in.FieldPos(0)
				t := table{header: row{line, cells}, separator: separator}
				if line > 1 {
					t.note("Took line %d for the header, and left out what stands above it.", line)
				}
				err := t.readRows(in)
				return t, err
			}
		}
	}
	return table{}, errNoHeader
}

func (t *table) readRows(in *csv.Reader) error {
	header := t.header.cells
	var repeats []int
	for {
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			t.noteLeftOut("for repeating the header", repeats)
			return nil
		}
		if err != nil {
			return fmt.Errorf(`%w; put a cell that holds quotes or separators in quotes, and double the quotes inside it`, err)
		}
		line, _ := in.FieldPos(0)
		switch r := (row{line, cells}); {
		case r.firstFilled() < 0:
		case slices.Equal(cells, header):
			repeats = append(repeats, line)
		case len(cells) > len(header) && strings.TrimSpace(strings.Join(cells[len(header):], "")) != "":
			return fmt.Errorf("line %d: has %d cells and the header %d; put a cell that holds the separator in quotes", line, len(cells), len(header))
		default:
			t.rows = append(t.rows, r)
		}
	}
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) noteLeftOut(why string, lines []int) {
	numbers := make([]string, len(lines))
	for i, line := range lines {
		numbers[i] = strconv.Itoa(line)
	}
	if len(lines) == 1 {
		t.note("Left out line %d %s.", lines[0], why)
	} else if len(lines) > 1 {
		t.note("Left out %d rows %s: lines %s.", len(lines), why, listed(numbers))
	}
}

// listed names the first few items of a list.
func listed(items []string) string {
	const most = 12
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// quoted is listed for a user's own names, which may hold control characters.
func quoted(names []string) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = fmt.Sprintf("%.60q", name)
	}
	return listed(items)
}
