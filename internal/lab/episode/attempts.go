package episode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

func (p Player) playAttempts(ctx context.Context, e Episode) ([]Move, error) {
	if p.Batch > 1 {
		return nil, errors.New("an attempt follows the verdict on the one before, so outcomes cannot wait; leave out batch")
	}
	team, moves, previous := e.names(), make([]Move, len(e.Steps)), ""
	for i, step := range e.Steps {
		move, err := p.attempt(ctx, e, i, step.heldAfter(previous, team))
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, fmt.Errorf("route task %d: %w", i+1, err)
		}
		moves[i], previous = move, team[move.Agent]
		if p.Progress != nil {
			p.Progress()
		}
	}
	return moves, nil
}

// attempt gives a task to one agent after another, until the judge passes an
// answer, the router stops, or the attempts run out.
func (p Player) attempt(ctx context.Context, e Episode, index int, step Step) (Move, error) {
	var (
		team = e.names()
		h    = p.request(e, step)
		move Move
	)
	for len(move.Tried) < e.Attempts {
		d, err := p.Router.Handoff(ctx, h)
		if err != nil {
			return Move{}, err
		}
		if h.After != "" && chosen(d) == "" {
			break
		}
		o, err := observationOf(team, step, d)
		if err != nil {
			return Move{}, err
		}
		if slices.Contains(move.Tried, o.Agent) {
			return Move{}, fmt.Errorf("the answer was %q again; a file records one run of each agent, so choose another or none", team[o.Agent])
		}
		o.Index = index
		if err := p.report(ctx, o); err != nil {
			return Move{}, fmt.Errorf("report the outcome: %w", err)
		}
		if h.After == "" {
			move.Believed = o.Believed
		}
		move.Agent, move.Tried, h.After = o.Agent, append(move.Tried, o.Agent), d.ID
		if step.Verdicts[o.Agent] {
			break
		}
		if fallback := slices.Index(team, d.Fallback); slices.Contains(move.Tried, fallback) {
			move.Agent = fallback
		}
	}
	return move, nil
}

// reported is the score that a router is told.
func (s Step) reported(agent int) float64 {
	if s.Verdicts == nil {
		return s.Scores[agent]
	}
	return indicator(s.Verdicts[agent])
}
