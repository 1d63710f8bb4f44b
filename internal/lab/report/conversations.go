package report

import (
	"fmt"

	"cadmas/internal/lab/triage"
)

// Conversations is the report of a replay of conversations.
type Conversations struct {
	Title string             `json:"title"`
	Cases []ConversationCase `json:"cases"`
}

// ConversationCase is one file.
type ConversationCase struct {
	Name          string `json:"name"`
	Conversations int    `json:"conversations"`
	// WrongTurns holds the first conversations if there are many, and then all.
	WrongTurns []Findings `json:"wrong_turns"`
	// Triage holds the two halves of the messages, if they all start at triage.
	Triage []Stretch `json:"triage,omitempty"`
}

// Findings is the score of the conversations up to Last. A share of none is missing.
type Findings struct {
	Last int `json:"last"`
	triage.Score
	Precision *Estimate `json:"precision,omitempty"`
	Recall    *Estimate `json:"recall,omitempty"`
}

const (
	firstConversations = 100

	conversationsLegend = "The sidecar starts with no knowledge, and reads each message's steps in the file's order. " +
		"True is the share of sure findings that the file's labels bear out, and found the share of labelled wrong turns that are sure findings."
	steeredCaption = "With learned triage, on the conversations that have no wrong turn"
	steeredAbout   = "The triage is simulated: it gets every follow-up right and --triage-accuracy of new requests, and a wrong agent hands back at once."
)

// NewConversations returns a report with no files yet.
func NewConversations() Conversations { return Conversations{Title: "Replay of conversations"} }

// Add sums up a file: each conversation's score and, if it could be steered, each message's turn.
func (r *Conversations) Add(name string, scores []triage.Score, turns []triage.Turn) {
	c := ConversationCase{Name: name, Conversations: len(scores)}
	lasts := []int{len(scores)}
	if len(scores) > firstConversations {
		lasts = []int{firstConversations, len(scores)}
	}
	for _, last := range lasts {
		s := triage.Total(scores[:last])
		c.WrongTurns = append(c.WrongTurns, Findings{last, s, shareOf([2]int{s.True, s.Judged}), shareOf([2]int{s.True, s.Labelled})})
	}
	if n, episodes := len(turns), [][]triage.Turn{turns}; n > 1 {
		c.Triage = []Stretch{stretchOf(episodes, 0, n/2), stretchOf(episodes, n/2, n)}
	}
	r.Cases = append(r.Cases, c)
}

func (r Conversations) verdict() string {
	var all []triage.Score
	for _, c := range r.Cases {
		all = append(all, c.WrongTurns[len(c.WrongTurns)-1].Score)
	}
	s := triage.Total(all)
	verdict := fmt.Sprintf("The sidecar was sure of %s, and saw %s.", count(s.Sure, "wrong turn"), count(s.Possible, "possible one"))
	if s.Labelled > 0 || s.Judged > 0 {
		verdict += fmt.Sprintf(" It found %d of the %d that are labelled, and named %d that the labels deny.", s.True, s.Labelled, s.Judged-s.True)
	}
	return verdict
}

func (r Conversations) document(bool) document {
	d := document{Title: r.Title, Verdict: r.verdict(), Legend: conversationsLegend}
	for _, c := range r.Cases {
		t := table{Head: []string{"conversations", "sure", "possible", "labelled", "true %", "found %"}}
		for _, f := range c.WrongTurns {
			t.add(fmt.Sprint("1 to ", f.Last), f.Sure, f.Possible, f.Labelled, f.Precision, f.Recall)
		}
		d.Sections = append(d.Sections, section{Title: c.Name, Size: count(c.Conversations, "conversation"), Table: t})
		if c.Triage == nil {
			continue
		}
		t = table{Head: []string{"messages", "triage alone wrong %", "wrong %", "no call %", "follow-ups sent away %", "two requests, no call %"}}
		for _, s := range c.Triage {
			t.add(s.span(), s.TriageWrong, s.Wrong, s.Saved, s.FollowUpsLeft, s.UnresolvedSaved)
		}
		d.Sections = append(d.Sections, section{Title: steeredCaption, Size: count(c.Triage[1].Last, "message"), About: steeredAbout, Table: t})
	}
	return d
}
