package triage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
	"cadmas/internal/service"
)

// Turn is where one message first went.
type Turn struct {
	Message
	Agent string
	// Called says that the framework's own triage was asked.
	Called bool
}

// Player plays episodes against one router, from whatever it knows already.
type Player struct {
	Router episode.Router
	// Progress, if any, is called after each message.
	Progress func()
}

// Play asks about each message as an adapter that may skip the triage does:
// first without a proposal and, if the router is unsure, again with one. It then
// reports the resolver, as a hand-back would reveal it.
func (p Player) Play(ctx context.Context, s Set, messages []Message) ([]Turn, error) {
	for _, name := range slices.Sorted(maps.Keys(s.Descriptions)) {
		if _, err := p.Router.PutAgent(ctx, "", name, contract.Agent{Description: s.Descriptions[name]}); err != nil {
			return nil, fmt.Errorf("register %q: %w", name, err)
		}
	}
	turns := make([]Turn, len(messages))
	for i, m := range messages {
		err := ctx.Err()
		if err == nil {
			turns[i], err = p.route(ctx, m, contract.Handoff{
				Task: &contract.Task{Text: m.Text}, From: m.From,
				Specialists: s.Specialists[m.From], Session: fmt.Sprint("message-", i+1),
			})
		}
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		if p.Progress != nil {
			p.Progress()
		}
	}
	return turns, nil
}

func (p Player) route(ctx context.Context, m Message, h contract.Handoff) (Turn, error) {
	turn, decision, err := ask(ctx, p.Router, m, h)
	if err == nil && m.Reported != "" {
		_, err = p.Router.Outcome(ctx, contract.Outcome{DecisionID: decision, Agent: m.Reported, Status: contract.Finished})
	}
	return turn, err
}

// ask returns where a message goes, and the id of that decision.
func ask(ctx context.Context, router episode.Router, m Message, h contract.Handoff) (turn Turn, id string, err error) {
	turn.Message = m
	decision, err := router.Handoff(ctx, h)
	if err == nil && decision.Chosen() == "" {
		h.Proposed, turn.Called = m.Proposed, true
		decision, err = router.Handoff(ctx, h)
	}
	if turn.Agent = decision.Chosen(); err == nil && !slices.Contains(h.Specialists, turn.Agent) {
		err = fmt.Errorf("the router answered a proposal with %q, which is none of the specialists", turn.Agent)
	}
	return turn, decision.ID, err
}

// Tally counts what happened to a stretch of messages.
type Tally struct {
	// Resolved counts the messages that are some agent's job. Of those, the triage
	// alone sends TriageWrong to another and the router Wrong, and Saved need no call.
	Resolved, TriageWrong, Wrong, Saved int
	// Unresolved counts the others, and UnresolvedSaved those routed without a call.
	Unresolved, UnresolvedSaved int
	// Of the FollowUps, the router sends FollowUpsLeft away from their agent.
	FollowUps, FollowUpsLeft int
}

// Count tallies some turns.
func Count(turns []Turn) (t Tally) {
	add := func(count *int, holds bool) {
		if holds {
			*count++
		}
	}
	for _, turn := range turns {
		resolved := turn.Resolver != ""
		add(&t.Resolved, resolved)
		add(&t.TriageWrong, resolved && turn.Proposed != turn.Resolver)
		add(&t.Wrong, resolved && turn.Agent != turn.Resolver)
		add(&t.Saved, resolved && !turn.Called)
		add(&t.FollowUps, turn.FollowUp)
		add(&t.FollowUpsLeft, turn.FollowUp && turn.Agent != turn.Resolver)
		add(&t.Unresolved, !resolved)
		add(&t.UnresolvedSaved, !resolved && !turn.Called)
	}
	return t
}

// newSidecar returns a service in memory. As nothing is stored, store_text does not hold it back.
func newSidecar(settings service.Settings, seed uint64) (*service.Service, error) {
	settings.StoreText, settings.TraceText, settings.Mode = true, false, contract.Live
	return service.InMemory(settings, service.Options{Seed: seed})
}

// Sidecar returns a contender that gets a service of its own for each episode.
func Sidecar(settings service.Settings) episode.Contender {
	return episode.Contender{Name: "cadmas", Start: func(seed uint64) (episode.Router, func(), error) {
		router, err := newSidecar(settings, seed)
		return router, func() {}, err
	}}
}

// Comparison holds what each router did with the same episodes of a set.
type Comparison struct {
	Set     Set
	Routers []Result
}

// Result is one router's turns in each episode.
type Result struct {
	Name     string
	Episodes [][]Turn
}

// Compare plays some seeds from a cold start, against each contender.
func Compare(ctx context.Context, s Set, contenders []episode.Contender, first uint64, seeds int, progress func()) (Comparison, error) {
	c := Comparison{Set: s}
	for _, contender := range contenders {
		result := Result{Name: contender.Name}
		for i := range uint64(seeds) {
			router, done, err := contender.Start(first + i)
			if err != nil {
				return c, fmt.Errorf("%s: %w", contender.Name, err)
			}
			turns, err := Player{Router: router, Progress: progress}.Play(ctx, s, s.Episode(first+i))
			done()
			if err != nil {
				return c, fmt.Errorf("%s: %w", contender.Name, err)
			}
			result.Episodes = append(result.Episodes, turns)
		}
		c.Routers = append(c.Routers, result)
	}
	return c, nil
}
