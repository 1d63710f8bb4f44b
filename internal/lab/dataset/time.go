package dataset

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeHeadings are those of a log's column of times, the best first.
var timeHeadings = []string{"occurred_at", "timestamp", "datetime", "date_time", "finished_at", "resolved_at", "created_at", "date", "time", "ts"}

var (
	yearFirst = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]\s*(.+))?$`)
	yearLast  = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?:,?\s+(.+))?$`)
	monthName = regexp.MustCompile(`^(?:(\d\d?)[-. ]+(\pL{3,9})|(\pL{3,9})\.? (\d\d?))[-., ]+(\d{4})(?:,?\s+(.+))?$`)
	clocks    = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	zones     = []string{"Z07:00", "Z0700", "Z07", "UTC", "GMT", ""}
)

// dateOrder says which comes first in a date such as 01/02/2024.
type dateOrder int

const (
	eitherFirst dateOrder = iota
	dayFirst
	monthFirst
)

// calendar reads the times of one column.
type calendar struct {
	order dateOrder
	// zoneless says that some time had no zone, and was taken for UTC.
	zoneless bool
}

// calendarOf takes the order from the first date that shows it. A date with
// points has the day first wherever it is written.
func calendarOf(cells []string) calendar {
	for _, cell := range cells {
		switch m := yearLast.FindStringSubmatch(cell); {
		case m == nil:
		case whole(m[3]) > 12:
			return calendar{order: monthFirst}
		case whole(m[1]) > 12 || m[2] == ".":
			return calendar{order: dayFirst}
		}
	}
	return calendar{}
}

func whole(digits string) int {
	n, _ := strconv.Atoi(digits) // a pattern has matched it
	return n
}

// monthNumber reads a month's English name, or its start. It returns "" for any other word.
func monthNumber(name string) string {
	for m := time.January; m <= time.December; m++ {
		if strings.HasPrefix(strings.ToLower(m.String()), strings.ToLower(name)) {
			return strconv.Itoa(int(m))
		}
	}
	return ""
}

func (c *calendar) parse(cell string) (time.Time, error) {
	if at, ok := unixTime(cell); ok {
		return at, nil
	}
	var year, month, day, clock string
	if m := yearFirst.FindStringSubmatch(cell); m != nil {
		year, month, day, clock = m[1], m[2], m[3], m[4]
	} else if m := yearLast.FindStringSubmatch(cell); m != nil {
		day, month, year, clock = m[1], m[3], "20"[:4-len(m[4])]+m[4], m[5]
		if c.order == monthFirst {
			day, month = month, day
		} else if c.order == eitherFirst && whole(day) != whole(month) {
			return time.Time{}, fmt.Errorf("%q could have the day or the month first; write dates as 2024-12-31", cell)
		}
	} else if m := monthName.FindStringSubmatch(cell); m != nil {
		day, month, year, clock = m[1]+m[4], monthNumber(m[2]+m[3]), m[5], m[6]
	}
	if clock = strings.ToUpper(strings.Join(strings.Fields(clock), "")); clock == "" {
		clock = "0:00"
	}
	for _, layout := range clocks {
		for _, zone := range zones {
			if at, err := time.Parse("2006-1-2 "+layout+zone, year+"-"+month+"-"+day+" "+clock); err == nil {
				c.zoneless = c.zoneless || zone == ""
				return at.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it as 2024-12-31T23:59:00Z, or as seconds since 1970", cell)
}

// unixTime reads seconds, or thousandths, millionths or billionths of one, since
// 1970. Between the years 2001 and 2096 the size says which.
func unixTime(cell string) (time.Time, bool) {
	value, err := strconv.ParseFloat(cell, 64)
	for unit := 1.0; unit <= 1e9 && err == nil && !strings.ContainsAny(cell, "eE"); unit *= 1000 {
		if seconds := value / unit; seconds >= 1e9 && seconds < 4e9 {
			return time.UnixMicro(int64(seconds*1e6 + 0.5)).UTC(), true
		}
	}
	return time.Time{}, false
}

// times returns when each row happened, or zero times if the table does not say.
func (t *table) times(rows []row) ([]time.Time, error) {
	times, at := make([]time.Time, len(rows)), t.find(timeHeadings...)
	if at < 0 {
		return times, nil
	}
	heading, clock := strings.TrimSpace(t.header.cells[at]), -1
	if keyOf(heading) == "date" {
		clock = t.find("time")
	}
	cells := make([]string, len(rows))
	for i, r := range rows {
		if cells[i] = r.cell(at); strings.Contains(r.cell(clock), ":") && !strings.Contains(cells[i], ":") {
			cells[i] += " " + r.cell(clock)
		}
	}
	c := calendarOf(cells)
	for i, cell := range cells {
		var err error
		if times[i], err = c.parse(cell); err != nil {
			return nil, fmt.Errorf("line %d: column %q: %w. If the column does not say when, name it metadata.%s", rows[i].line, heading, err, heading)
		}
	}
	t.note("Took the times from the column %q%s%s.", heading,
		map[dateOrder]string{dayFirst: ", with the day first", monthFirst: ", with the month first"}[c.order],
		map[bool]string{true: ", as UTC where they name no zone"}[c.zoneless])
	return times, nil
}
