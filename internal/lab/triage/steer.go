package triage

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/service"
)

// Steerable returns the conversations that show where each of their messages
// belonged: they are labelled as having no wrong turn, and one agent hands each
// message to a specialist. It returns none unless most such conversations are so.
func (l Log) Steerable() (all []Conversation) {
	right := 0
	for _, c := range l.Conversations {
		if c.WrongTurns == nil || len(c.WrongTurns) > 0 {
			continue
		}
		right++
		if !slices.ContainsFunc(c.messages(), func(steps []contract.ConversationStep) bool { return !c.startsAtTriage(steps) }) {
			all = append(all, c)
		}
	}
	if 2*len(all) <= right {
		return nil
	}
	return all
}

func (c Conversation) startsAtTriage(steps []contract.ConversationStep) bool {
	return len(steps) > 1 && steps[0].Type == conversation.User && steps[1].Type == conversation.Handoff &&
		steps[1].Agent == c.Steps.Steps[1].Agent && slices.Contains(c.Specialists, steps[1].To)
}

// Steerer plays conversations as an adapter that may skip the triage does. The
// triage is simulated: it gets every follow-up right, and a share of new requests.
// A wrong agent hands the message back at once.
type Steerer struct {
	Sidecar  *service.Service
	Accuracy float64
	Random   *rand.Rand
	Progress func()
}

// Play returns where each message first went. One that several agents served has no resolver.
func (s Steerer) Play(ctx context.Context, conversations []Conversation) (turns []Turn, err error) {
	for _, c := range conversations {
		last := ""
		for _, steps := range c.messages() {
			turn, err := s.message(ctx, c, steps, last)
			if err != nil {
				return nil, fmt.Errorf("session %q: %w", c.Session, err)
			}
			served := c.receivers(steps)
			turns, last = append(turns, turn), served[len(served)-1]
		}
		s.Progress()
	}
	return turns, nil
}

func (c Conversation) receivers(steps []contract.ConversationStep) (agents []string) {
	for _, step := range steps {
		if step.Type == conversation.Handoff && slices.Contains(c.Specialists, step.To) {
			agents = append(agents, step.To)
		}
	}
	return agents
}

func (s Steerer) message(ctx context.Context, c Conversation, steps []contract.ConversationStep, last string) (Turn, error) {
	from, right := steps[1].Agent, steps[1].To
	m := Message{Text: steps[0].Text, From: from, Proposed: right}
	if len(c.receivers(steps)) == 1 {
		if m.Resolver, m.FollowUp = right, right == last; !m.FollowUp {
			m.Proposed = simulate(s.Random, c.Specialists, right, s.Accuracy)
		}
	}
	turn, decision, err := ask(ctx, s.Sidecar, m, contract.Handoff{Task: &contract.Task{Text: m.Text}, From: from, Specialists: c.Specialists, Session: c.Session})
	if err != nil {
		return turn, err
	}
	played := []contract.ConversationStep{steps[0], {Type: conversation.Handoff, Agent: from, To: turn.Agent, DecisionID: decision}}
	if turn.Agent != right {
		played = append(played, contract.ConversationStep{Type: conversation.Handoff, Agent: turn.Agent, To: from}, steps[1])
	}
	played = append(played, steps[2:]...)
	for i := range played { // the recorded order has no place for the new steps
		played[i].Time, played[i].After = "", ""
	}
	return turn, c.report(ctx, s.Sidecar, played)
}
