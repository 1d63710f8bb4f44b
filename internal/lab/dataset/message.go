package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/spelling"
)

// Message is a request that went through triage.
type Message struct {
	Line int
	// Time is zero in a log without times.
	Time     time.Time
	ID, Text string
	// From is the triage agent, if the log names it.
	From string
	// Resolver is empty if nobody resolved the request.
	Resolver string
	// Proposals maps each recorded triage to its choice.
	Proposals map[string]string
}

var (
	resolverHeadings = []string{"resolver", "resolved_by"}
	proposalHeading  = regexp.MustCompile(`(?i)^(?:proposed|proposals?)(?:[.:_ ]\s*(.+))?$`)
)

// isTriage is false for a sheet with an agent that happens to be called resolver.
func (t *table) isTriage() bool {
	at := t.find(resolverHeadings...)
	return at >= 0 && (len(t.rows) == 0 || slices.ContainsFunc(t.rows, func(r row) bool {
		_, err := undecided.score(r.cell(at))
		return err != nil && !blank(r.cell(at)) && !r.hasTotalsLabel()
	}))
}

func (t *table) messages() (log Log, err error) {
	columns := namedColumns(t.header.cells)
	ids, texts, resolvers, from := indexOf(columns, id), indexOf(columns, text), t.find(resolverHeadings...), t.find("from")
	if texts < 0 {
		return Log{}, fmt.Errorf("line %d: no column holds the requests; name it text", t.header.line)
	}
	if from >= 0 && !t.namesTriageAgents(from, resolvers) {
		from = -1
	}
	proposals := t.proposalColumns(ids, texts, resolvers, from)
	var (
		rows  []row
		empty []int
	)
	for _, r := range t.rows {
		if r.cell(texts) == "" || (r.hasTotalsLabel() && (r.cell(resolvers) == "" || numeric.MatchString(r.cell(resolvers)))) {
			empty = append(empty, r.line)
			continue
		}
		m := Message{Line: r.line, ID: r.cell(ids), Text: r.cell(texts), From: spelling.Name(r.cell(from)), Resolver: spelling.Name(r.cell(resolvers))}
		for triage, at := range proposals {
			if !blank(r.cell(at)) {
				put(&m.Proposals, triage, spelling.Name(r.cell(at)))
			}
		}
		if blank(m.Resolver) {
			m.Resolver = ""
		}
		log.Messages, rows = append(log.Messages, m), append(rows, r)
	}
	t.noteLeftOut("for having no request", empty)
	if err := checkResolvers(log.Messages); err != nil {
		return Log{}, err
	}
	times, err := t.times(rows)
	if err != nil {
		return Log{}, err
	}
	for i := range log.Messages {
		log.Messages[i].Time = times[i]
	}
	slices.SortStableFunc(log.Messages, func(a, b Message) int { return a.Time.Compare(b.Time) })
	return log, nil
}

// namesTriageAgents tells them from the senders of tickets, who are many, and
// few of whom have had requests for more than one resolver.
func (t *table) namesTriageAgents(from, resolvers int) bool {
	const most = 50
	first, chooses := map[string]string{}, map[string]bool{}
	for _, r := range t.rows {
		if name, resolver := r.cell(from), r.cell(resolvers); name != "" && !blank(resolver) {
			if first[name] = cmp.Or(first[name], resolver); first[name] != resolver {
				chooses[name] = true
			}
		}
	}
	return len(first) <= 1 || (len(first) <= most && 2*len(chooses) >= len(first))
}

// proposalColumns maps each recorded triage to its column, and notes the columns
// that are neither those nor used otherwise.
func (t *table) proposalColumns(used ...int) map[string]int {
	proposals := map[string]int{}
	var ignored []string
	for i, heading := range t.header.cells {
		heading = strings.TrimSpace(heading)
		if m := proposalHeading.FindStringSubmatch(heading); m != nil {
			proposals[cmp.Or(m[1], "triage")] = i
		} else if heading != "" && !slices.Contains(used, i) && !slices.Contains(timeHeadings, spelling.Key(heading)) {
			ignored = append(ignored, heading)
		}
	}
	if ignored != nil {
		t.note("Left out these columns: %s.", quoted(ignored))
	}
	return proposals
}

// Specialists maps each triage agent, or "" if the log names none, to the agents
// that resolved its messages or were proposed for them, in order of name.
func Specialists(messages []Message) map[string][]string {
	all := map[string][]string{}
	for _, m := range messages {
		for _, name := range append(slices.Collect(maps.Values(m.Proposals)), m.Resolver) {
			if at, found := slices.BinarySearch(all[m.From], name); name != "" && !found {
				all[m.From] = slices.Insert(all[m.From], at, name)
			}
		}
	}
	return all
}

// spellings finds names that may be one name typed in two ways.
type spellings map[string]string

// first returns the first spelling that was seen of a name.
func (s spellings) first(name string) string {
	key := spelling.Key(name)
	s[key] = cmp.Or(s[key], name)
	return s[key]
}

// checkResolvers refuses a log in which there is nothing to choose, or in which
// one agent may have been typed in two ways.
func checkResolvers(messages []Message) error {
	names, resolvers := spellings{}, map[string]bool{}
	for _, m := range messages {
		for _, name := range append(slices.Sorted(maps.Values(m.Proposals)), m.Resolver) {
			if first := names.first(name); first != name && name != "" {
				return fmt.Errorf("line %d: names the agents %q and %q; spell each in one way, as your program does", m.Line, first, name)
			}
		}
		if m.Resolver != "" {
			resolvers[m.Resolver] = true
		}
	}
	if len(resolvers) < 2 {
		return errors.New("names fewer than two resolvers; triage needs requests that different agents resolved")
	}
	if len(resolvers) > contract.MaxAgents {
		return fmt.Errorf("names %d resolvers, and the limit is %d; check that the column holds agents' names", len(resolvers), contract.MaxAgents)
	}
	return nil
}
