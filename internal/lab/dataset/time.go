package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/araddon/dateparse"
)

// timeHeadings are those of a log's column of times, the best first.
var timeHeadings = []string{"occurred_at", "timestamp", "datetime", "date_time", "finished_at", "resolved_at", "created_at", "date", "time", "ts"}

var (
	// The library wants slashes in a date that ends with its year, and dashes otherwise.
	yearLast  = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d+),?`)
	yearFirst = regexp.MustCompile(`^(\d{4})[/.](\d\d?)[/.](\d+),?`)
	// It knows months best by their first three letters.
	monthName = regexp.MustCompile(`(?i)\.?(^|[ -])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`)
	// A date with points has the day first wherever it is written.
	pointed = regexp.MustCompile(`^\d\d?\.\d\d?\.`)
	zoned   = regexp.MustCompile(`^[\d.]{10,}$|:.*(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$`)
)

// parseTime takes a time that names no zone for UTC.
func parseTime(cell string, monthFirst bool) (time.Time, bool) {
	if value, err := strconv.ParseFloat(cell, 64); err == nil {
		return unixTime(value)
	}
	text := monthName.ReplaceAllString(strings.Join(strings.Fields(cell), " "), "$1$2")
	text = yearFirst.ReplaceAllString(yearLast.ReplaceAllString(text, "$1/$2/$3"), "$1-$2-$3")
	at, err := dateparse.ParseIn(text, time.UTC, dateparse.PreferMonthFirst(monthFirst))
	// The library reads 1/2 as a day in the year 0, and a name such as CET as UTC.
	zone, offset := at.Zone()
	return at.UTC(), err == nil && at.Year() >= 1970 && (offset != 0 || slices.Contains([]string{"", "UTC", "GMT", "+0000", "+00"}, zone))
}

// unixTime reads seconds, or thousandths, millionths or billionths of one, since
// 1970. Between the years 2001 and 2096 the size says which.
func unixTime(value float64) (time.Time, bool) {
	for unit := 1.0; unit <= 1e9; unit *= 1000 {
		if seconds := value / unit; seconds >= 1e9 && seconds < 4e9 {
			return time.UnixMicro(int64(seconds*1e6 + 0.5)).UTC(), true
		}
	}
	return time.Time{}, false
}

// dateOrder reports whether a date such as 01/02/2024 has its month first, if
// any of a column's dates shows that.
func dateOrder(cells []string) (monthFirst, known bool) {
	for _, cell := range cells {
		if !yearLast.MatchString(cell) {
			continue
		}
		_, asMonthFirst := parseTime(cell, true)
		if _, asDayFirst := parseTime(cell, false); asMonthFirst != asDayFirst || pointed.MatchString(cell) {
			return !asDayFirst, true
		}
	}
	return false, false
}

// timeCells returns the fullest column of times, or no heading if none is filled.
func (t *table) timeCells(rows []row) (heading string, cells []string) {
	most := 0
	for _, key := range timeHeadings {
		at, clock := t.find(key), -1
		if key == "date" {
			clock = t.find("time")
		}
		column, filled := make([]string, len(rows)), 0
		for i, r := range rows {
			if blank(r.cell(at)) {
				continue
			}
			if column[i], filled = r.cell(at), filled+1; strings.Contains(r.cell(clock), ":") && !strings.Contains(column[i], ":") {
				column[i] += " " + r.cell(clock)
			}
		}
		// A column called time may hold durations, so it is the last resort.
		if filled > most && (most == 0 || key != "time") {
			most, heading, cells = filled, t.header.cell(at), column
		}
	}
	return heading, cells
}

// times returns when each row happened, or zero times if the table does not say.
// A row that lacks a time gets that of its neighbour.
func (t *table) times(rows []row) ([]time.Time, error) {
	times := make([]time.Time, len(rows))
	heading, cells := t.timeCells(rows)
	if heading == "" {
		return times, nil
	}
	monthFirst, known := dateOrder(cells)
	var undated []string
	for i, cell := range cells {
		if cell == "" {
			undated = append(undated, strconv.Itoa(rows[i].line))
			continue
		}
		at, ok := parseTime(cell, monthFirst)
		if !ok {
			return nil, fmt.Errorf("line %d: column %q: %q is not a time; write it as 2024-12-31T23:59:00Z, or as seconds since 1970. If the column does not say when, name it metadata.%s",
				rows[i].line, heading, cell, heading)
		}
		if swapped, _ := parseTime(cell, !monthFirst); !known && !swapped.Equal(at) {
			return nil, fmt.Errorf("line %d: column %q: %q could have the day or the month first; write dates as 2024-12-31", rows[i].line, heading, cell)
		}
		times[i], t.zoneless = at, t.zoneless || !zoned.MatchString(cell)
	}
	last := cmp.Or(times...)
	for i := range times {
		times[i] = cmp.Or(times[i], last)
		last = times[i]
	}
	t.note("Took the times from the column %q.", heading)
	if known {
		t.note("Read its dates with the %s first.", map[bool]string{true: "month", false: "day"}[monthFirst])
	}
	if undated != nil {
		t.note("Gave the rows that have no time that of their neighbour: lines %s.", listed(undated))
	}
	return times, nil
}
