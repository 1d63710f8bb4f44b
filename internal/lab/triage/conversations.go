package triage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/service"
)

// Conversation is the body of a request for /v1/steps, with what is known of its wrong turns.
type Conversation struct {
	contract.Steps
	// WrongTurns is nil if nobody has labelled them. Unclear ones count neither way.
	WrongTurns []WrongTurn `json:"wrong_turns"`
	Unclear    []WrongTurn `json:"unclear"`
}

// WrongTurn is an agent that got a request, and the one that should have.
type WrongTurn struct {
	Agent  string `json:"agent"`
	Better string `json:"better_agent"`
}

// Log is a file of conversations.
type Log struct {
	Name          string
	Conversations []Conversation
}

// IsLog reports whether a file's first object has steps.
func IsLog(path string) bool {
	var first struct{ Steps []contract.ConversationStep }
	_ = dataset.Objects(path, func(in *json.Decoder) error { return cmp.Or(in.Decode(&first), io.EOF) }) // the reader that follows reports any problem
	return slices.ContainsFunc(first.Steps, func(s contract.ConversationStep) bool {
		return s.Type == conversation.User || (s.Type != "" && s.Agent != "")
	})
}

// ReadLog reads a file of conversations. One without a session gets its position as a name.
func ReadLog(path string) (Log, error) {
	log, sessions := Log{Name: filepath.Base(path)}, map[string]bool{}
	err := dataset.Objects(path, func(in *json.Decoder) error {
		var c Conversation
		if err := in.Decode(&c); err != nil {
			return fmt.Errorf("%w; write each conversation as the body of a request for /v1/steps", err)
		}
		c.Namespace, c.SentAt, c.Session = "", "", cmp.Or(c.Session, fmt.Sprint("conversation-", len(log.Conversations)+1))
		if sessions[c.Session] {
			return fmt.Errorf("session %q is on an earlier line too; give each conversation one line", c.Session)
		}
		sessions[c.Session], log.Conversations = true, append(log.Conversations, c)
		return c.Validate()
	})
	if err == nil && len(log.Conversations) == 0 {
		err = errors.New(path + " holds no conversations")
	}
	return log, err
}

// messages cuts the steps before each message of the user's.
func (c Conversation) messages() (all [][]contract.ConversationStep) {
	steps := c.Steps.Steps
	for start, end := 0, 1; start < len(steps); end++ {
		if end == len(steps) || steps[end].Type == conversation.User {
			all, start = append(all, steps[start:end]), end
		}
	}
	return all
}

// Score counts pairs of an agent and a better one, each once in a conversation.
type Score struct {
	Sure     int `json:"sure"`
	Possible int `json:"possible"`
	// The rest is of labelled conversations: Judged of their sure findings are not
	// unclear, and True of those are among the Labelled wrong turns.
	Labelled int `json:"labelled"`
	Judged   int `json:"judged"`
	True     int `json:"true"`
}

// Total adds scores up.
func Total(scores []Score) (t Score) {
	for _, s := range scores {
		t = Score{t.Sure + s.Sure, t.Possible + s.Possible, t.Labelled + s.Labelled, t.Judged + s.Judged, t.True + s.True}
	}
	return t
}

// Watch reports each message's steps to a new sidecar, as an adapter does, and returns each conversation's score.
func (l Log) Watch(ctx context.Context, settings service.Settings, seed uint64, progress func()) ([]Score, error) {
	sidecar, err := newSidecar(settings, seed)
	if err != nil {
		return nil, err
	}
	scores := make([]Score, len(l.Conversations))
	for i, c := range l.Conversations {
		sure, possible, err := c.watch(ctx, sidecar)
		if err != nil {
			return nil, fmt.Errorf("session %q: %w", c.Session, err)
		}
		scores[i] = c.score(sure, possible)
		progress()
	}
	return scores, nil
}

func (c Conversation) watch(ctx context.Context, sidecar *service.Service) (sure, possible map[WrongTurn]bool, err error) {
	for _, steps := range c.messages() {
		if err := c.report(ctx, sidecar, steps); err != nil {
			return nil, nil, err
		}
	}
	sure, possible = map[WrongTurn]bool{}, map[WrongTurn]bool{}
	found := map[contract.Verdict]map[WrongTurn]bool{contract.VerdictMisdelegation: sure, contract.VerdictPossible: possible}
	for q, more := (contract.DecisionQuery{Session: c.Session}), true; more; {
		page, err := sidecar.Decisions(ctx, q)
		if err != nil {
			return nil, nil, err
		}
		for _, d := range page.Decisions {
			for _, o := range d.Outcomes {
				if turns := found[o.Verdict]; turns != nil {
					turns[WrongTurn{o.Agent, o.BetterAgent}] = true
				}
			}
		}
		q.Cursor, more = page.Next, page.Next != ""
	}
	return sure, possible, nil
}

func (c Conversation) report(ctx context.Context, sidecar *service.Service, steps []contract.ConversationStep) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := sidecar.Steps(ctx, contract.Steps{Session: c.Session, Specialists: c.Specialists, Steps: slices.Clone(steps)})
	return err
}

func (c Conversation) score(sure, possible map[WrongTurn]bool) Score {
	s, truth := Score{Sure: len(sure), Possible: len(possible)}, map[WrongTurn]bool{}
	for _, w := range c.WrongTurns {
		truth[w] = true
	}
	s.Labelled = len(truth)
	for w := range sure {
		if truth[w] {
			s.True++
		}
		if c.WrongTurns != nil && (truth[w] || !slices.Contains(c.Unclear, w)) {
			s.Judged++
		}
	}
	return s
}
