package triage

import (
	"context"
	"fmt"
	"slices"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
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

// Steer plays the steerable conversations through a new sidecar, as an adapter that
// may skip the triage does. The triage is simulated: it gets every follow-up right,
// and a share of new requests. A wrong agent hands the message back at once.
//
// It returns where each message first went. One that several agents served has no resolver.
func (l Log) Steer(ctx context.Context, settings service.Settings, seed uint64, accuracy float64, progress func()) (turns []Turn, _ error) {
	sidecar, err := newSidecar(settings, seed)
	if err != nil {
		return nil, err
	}
	rng := episode.Stream(seed, "triage")
	for _, c := range l.Steerable() {
		last := ""
		for _, steps := range c.messages() {
			served := c.receivers(steps)
			m := Message{Text: steps[0].Text, From: steps[1].Agent, Proposed: served[0]}
			if len(served) == 1 {
				if m.Resolver, m.FollowUp = served[0], served[0] == last; !m.FollowUp {
					m.Proposed = simulate(rng, c.Specialists, m.Resolver, accuracy)
				}
			}
			turn, err := c.steer(ctx, sidecar, m, steps)
			if err != nil {
				return nil, fmt.Errorf("session %q: %w", c.Session, err)
			}
			turns, last = append(turns, turn), served[len(served)-1]
		}
		progress()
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

// steer asks where a message goes, and reports its steps as they would then have been.
func (c Conversation) steer(ctx context.Context, sidecar *service.Service, m Message, steps []contract.ConversationStep) (Turn, error) {
	from, right := steps[1].Agent, steps[1].To
	turn, decision, err := ask(ctx, sidecar, m, contract.Handoff{Task: &contract.Task{Text: m.Text}, From: from, Specialists: c.Specialists, Session: c.Session})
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
	return turn, c.report(ctx, sidecar, played)
}
