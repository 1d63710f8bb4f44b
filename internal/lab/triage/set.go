// Package triage replays requests whose resolver is known, and whole conversations. It
// measures the wrong turns that a sidecar finds, and those and the calls that it saves.
package triage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/episode"
)

// Options say how a log becomes sets.
type Options struct {
	// Descriptions is a JSON file that maps agents to their descriptions. By
	// default it is triage-agents.json beside the log, if there is one.
	Descriptions string
	// Accuracy is that of the triage which is simulated where the log has none.
	Accuracy float64
	Shuffle  bool
}

// Set is a log of requests and one triage that proposed an agent for each.
type Set struct {
	Name, Triage string
	Notes        []string
	// Specialists holds the agents that each triage agent chooses among.
	Specialists  map[string][]string
	Descriptions map[string]string

	options  Options
	messages []dataset.Message
	// fallback is the recorded triage that stands in where this one has no proposal.
	fallback string
}

// Message is one request of an episode.
type Message struct {
	Text, From, Proposed string
	// Resolver is empty for a request that is nobody's job.
	Resolver string
	// Reported is the resolver that the router is told of, if any.
	Reported string
	// FollowUp says that the resolver also served the message before it.
	FollowUp bool
}

// Simulated is the name of the triage of a log that records none.
const Simulated = "simulated"

// Read returns a set for each triage that a log records, and the notes on the file.
func Read(path string, o Options) (sets []Set, notes []string, err error) {
	log, err := dataset.ReadLog(path)
	if err != nil {
		return nil, nil, err
	}
	if log.Messages == nil {
		return nil, nil, fmt.Errorf("%s has no resolver column; replay it apart from the logs that have", path)
	}
	base := Set{Name: filepath.Base(path), Specialists: dataset.Specialists(log.Messages), options: o, messages: log.Messages}
	// A triage agent for which the log names no specialist has nothing to choose among.
	base.messages = slices.DeleteFunc(base.messages, func(m dataset.Message) bool { return base.Specialists[m.From] == nil })
	if err := base.describe(path); err != nil {
		return nil, nil, err
	}
	seen := map[string]int{}
	for _, m := range base.messages {
		for triage := range m.Proposals {
			seen[triage]++
		}
	}
	triages := slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return cmp.Or(seen[b]-seen[a], cmp.Compare(a, b)) })
	if len(triages) == 0 {
		triages = []string{Simulated}
	}
	for _, triage := range triages {
		s := base
		s.Triage, s.fallback = triage, triages[0]
		s.Notes = slices.Concat(base.Notes, s.gaps())
		sets = append(sets, s)
	}
	return sets, log.Notes, nil
}

// gaps says what stands in for the proposals that the triage did not make.
func (s Set) gaps() (notes []string) {
	borrowed, simulated := 0, 0
	for _, m := range s.messages {
		switch {
		case m.Proposals[s.Triage] != "":
		case m.Proposals[s.fallback] != "":
			borrowed++
		default:
			simulated++
		}
	}
	if borrowed > 0 {
		notes = append(notes, fmt.Sprintf("The proposal of %s stands in for %s that this triage did not see.", s.fallback, english.Plural(borrowed, "message", "")))
	}
	if simulated > 0 {
		notes = append(notes, fmt.Sprintf("For %s with no recorded proposal, the triage is simulated: it is right for %.4g%% and errs at random (--triage-accuracy).",
			english.Plural(simulated, "message", ""), 100*s.options.Accuracy))
	}
	return notes
}

// describe reads the descriptions, which may stand under the log's name.
func (s *Set) describe(log string) error {
	path := cmp.Or(s.options.Descriptions, filepath.Join(filepath.Dir(log), "triage-agents.json"))
	raw, err := os.ReadFile(path)
	if os.IsNotExist(err) && s.options.Descriptions == "" {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the descriptions: %w", err)
	}
	raw = []byte(strings.TrimPrefix(string(raw), "\ufeff"))
	var (
		byLog map[string]map[string]string
		all   map[string]string
	)
	if json.Unmarshal(raw, &byLog) == nil {
		all = byLog[strings.TrimSuffix(s.Name, filepath.Ext(s.Name))]
	} else if err := json.Unmarshal(raw, &all); err != nil {
		return fmt.Errorf(`%s: %w; write it as {"agent": "description"}`, path, err)
	}
	s.Descriptions = map[string]string{}
	for _, specialists := range s.Specialists {
		for _, name := range specialists {
			if all[name] != "" {
				s.Descriptions[name] = all[name]
			}
		}
	}
	if len(s.Descriptions) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s describes %s.", filepath.Base(path), english.Plural(len(s.Descriptions), "agent", "")))
	} else if s.options.Descriptions != "" {
		return fmt.Errorf("%s describes none of the agents in %s; check their names", path, s.Name)
	}
	return nil
}

// Len is the number of messages in an episode.
func (s Set) Len() int { return len(s.messages) }

// Episode returns the messages for one seed. Shuffling keeps the stretch that a
// triage saw in its place, so that the last messages are still its own.
func (s Set) Episode(seed uint64) []Message {
	rng := episode.Stream(seed, "triage")
	messages := make([]Message, len(s.messages))
	for i, m := range s.messages {
		proposed := cmp.Or(m.Proposals[s.Triage], m.Proposals[s.fallback])
		if proposed == "" {
			proposed = simulate(rng, s.Specialists[m.From], m.Resolver, s.options.Accuracy)
		}
		messages[i] = Message{Text: m.Text, From: m.From, Proposed: proposed, Resolver: m.Resolver, Reported: m.Resolver}
	}
	if s.options.Shuffle {
		first := max(0, slices.IndexFunc(s.messages, func(m dataset.Message) bool { return m.Proposals[s.Triage] != "" }))
		for _, part := range [][]Message{messages[:first], messages[first:]} {
			rng.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
		}
	}
	return messages
}

// simulate returns the resolver with some probability, and else another specialist.
func simulate(rng *rand.Rand, specialists []string, resolver string, accuracy float64) string {
	others := slices.DeleteFunc(slices.Clone(specialists), func(name string) bool { return name == resolver })
	if right := rng.Float64() < accuracy; len(others) == 0 || (right && resolver != "") {
		return resolver
	}
	return others[rng.IntN(len(others))]
}
