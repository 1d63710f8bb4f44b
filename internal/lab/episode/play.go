package episode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"cadmas/internal/contract"
)

// Router is what an episode is played through: a service in this process, the
// client of a running sidecar, or an external program.
type Router interface {
	PutAgent(ctx context.Context, namespace, name string, agent contract.Agent) (contract.Agent, error)
	Handoff(context.Context, contract.Handoff) (contract.Decision, error)
	Outcome(context.Context, contract.Outcome) (contract.Receipt, error)
}

// Player takes a framework's part: it asks a router for each handoff and
// reports how the chosen agent did.
type Player struct {
	Router    Router
	Namespace string
	// Batch holds outcomes back until that many handoffs have passed, as an
	// orchestrator that synchronises now and then would.
	Batch int
	// Cautious sends explore: false.
	Cautious bool
	// Observe, if set, sees each step once its outcome is reported or dropped.
	Observe func(Observation)
	// Progress, if set, is called after each handoff.
	Progress func()
}

// Move is a router's answer to one step.
type Move struct {
	// Agent is the position in the team of the one whose answer stands.
	Agent int
	// Tried lists the agents of all attempts. It is nil in an episode without attempts.
	Tried []int
	// Believed is the chance of success that the router gave its first choice, if it said.
	Believed *float64
}

// Observation is all that happened at one step, or at one of its attempts.
type Observation struct {
	// Index is the step's position in the episode.
	Index int
	Step
	Move
	Decision contract.Decision
	// Receipt is zero for a step that is unjudged.
	Receipt contract.Receipt
}

// Play returns a move for each step of the episode.
func (p Player) Play(ctx context.Context, e Episode) ([]Move, error) {
	if err := p.prepare(ctx, e); err != nil {
		return nil, err
	}
	if e.Attempts > 0 && p.Batch > 1 {
		return nil, errors.New("an attempt follows the verdict on the one before, so outcomes cannot wait; leave out batch")
	}
	var (
		team     = e.names()
		moves    = make([]Move, len(e.Steps))
		waiting  []Observation
		previous string
	)
	for i, step := range e.Steps {
		if step.From == Previous && !slices.Contains(team, Previous) {
			step.From = previous
		}
		o, err := Observation{Index: i, Step: step}, ctx.Err()
		if err == nil && e.Attempts > 0 {
			o.Move, err = p.attempt(ctx, e, o)
		} else if err == nil {
			err = p.handoff(ctx, p.request(e, step), &o)
			waiting = append(waiting, o)
		}
		if err != nil {
			return nil, fmt.Errorf("route task %d: %w", i+1, err)
		}
		moves[i], previous = o.Move, team[o.Agent]
		due := 0
		if i == len(e.Steps)-1 {
			due = len(waiting)
		} else if (i+1)%max(p.Batch, 1) == 0 {
			due = max(len(waiting)-e.Delay, 0)
		}
		for _, o := range waiting[:due] {
			if err := p.report(ctx, o); err != nil {
				return nil, fmt.Errorf("report the outcome of task %d: %w", o.Index+1, err)
			}
		}
		waiting = slices.Delete(waiting, 0, due)
		if p.Progress != nil {
			p.Progress()
		}
	}
	return moves, nil
}

func (p Player) prepare(ctx context.Context, e Episode) error {
	for _, member := range e.Team {
		if member.Declared == nil {
			continue
		}
		if _, err := p.Router.PutAgent(ctx, p.Namespace, member.Name, *member.Declared); err != nil {
			return fmt.Errorf("register %q: %w", member.Name, err)
		}
	}
	for _, l := range e.Warmup {
		outcome := contract.Outcome{Namespace: p.Namespace, Task: &l.Task, Agent: l.Agent, From: l.Observer, Score: &l.Score}
		if _, err := p.Router.Outcome(ctx, outcome); err != nil {
			return fmt.Errorf("warm up %q: %w", l.Agent, err)
		}
	}
	return nil
}

func (p Player) request(e Episode, step Step) contract.Handoff {
	h := contract.Handoff{Namespace: p.Namespace, Task: &step.Task, Candidates: e.names(), From: step.From, Proposed: step.Proposed, Attempts: e.Attempts}
	if p.Cautious {
		h.Explore = new(false)
	}
	if e.SuccessValue > 0 {
		h.SuccessValue = &e.SuccessValue
	}
	return h
}

// errStop says that the router wants no further attempt.
var errStop = errors.New("no further attempt")

// handoff asks the router, and records its answer in o.
func (p Player) handoff(ctx context.Context, h contract.Handoff, o *Observation) (err error) {
	if o.Decision, err = p.Router.Handoff(ctx, h); err != nil {
		return err
	}
	// A sidecar in shadow mode that was proposed nobody is taken by its own pick.
	agent := cmp.Or(o.Decision.Chosen(), o.Decision.Recommended)
	if agent == "" && h.After != "" {
		return errStop
	}
	if o.Agent = slices.Index(h.Candidates, agent); o.Agent < 0 {
		return fmt.Errorf("the answer was %q (%s), which is none of the candidates", agent, o.Decision.Reason)
	}
	for _, c := range o.Decision.Candidates {
		if c.Agent == agent {
			o.Believed = &c.Mean
		}
	}
	return nil
}

func (p Player) report(ctx context.Context, o Observation) (err error) {
	if !o.Unjudged {
		outcome := contract.Outcome{Namespace: p.Namespace, DecisionID: o.Decision.ID, Score: new(o.reported(o.Agent))}
		if o.Decision.Agent == nil {
			outcome.Agent = o.Decision.Recommended
		}
		if o.Costs != nil {
			outcome.Cost = &o.Costs[o.Agent]
		}
		o.Receipt, err = p.Router.Outcome(ctx, outcome)
	}
	if err == nil && p.Observe != nil {
		p.Observe(o)
	}
	return err
}

func (e Episode) names() []string {
	names := make([]string, len(e.Team))
	for i, member := range e.Team {
		names[i] = member.Name
	}
	return names
}

// attempt gives a task to one agent after another, until the judge passes an
// answer, the router stops, or the attempts run out.
func (p Player) attempt(ctx context.Context, e Episode, step Observation) (move Move, _ error) {
	for h := p.request(e, step.Step); len(move.Tried) < e.Attempts; {
		o := step
		if err := p.handoff(ctx, h, &o); errors.Is(err, errStop) {
			break
		} else if err != nil {
			return Move{}, err
		}
		if slices.Contains(move.Tried, o.Agent) {
			return Move{}, fmt.Errorf("the answer was %q again; a file records one run of each agent, so choose another or none", h.Candidates[o.Agent])
		}
		if err := p.report(ctx, o); err != nil {
			return Move{}, fmt.Errorf("report the outcome: %w", err)
		}
		if h.After == "" {
			move.Believed = o.Believed
		}
		move.Agent, move.Tried, h.After = o.Agent, append(move.Tried, o.Agent), o.Decision.ID
		if o.Verdicts[o.Agent] {
			break
		}
		if fallback := slices.Index(h.Candidates, o.Decision.Fallback); slices.Contains(move.Tried, fallback) {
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
