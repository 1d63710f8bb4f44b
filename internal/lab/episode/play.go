package episode

import (
	"cmp"
	"context"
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
	if e.Attempts > 0 {
		return p.playAttempts(ctx, e)
	}
	var (
		team     = e.names()
		moves    = make([]Move, len(e.Steps))
		waiting  []Observation
		previous string
	)
	for i, step := range e.Steps {
		o, err := p.handoff(ctx, e, step.heldAfter(previous, team))
		if err != nil {
			return nil, fmt.Errorf("route task %d: %w", i+1, err)
		}
		o.Index, moves[i], previous = i, o.Move, team[o.Agent]
		waiting = append(waiting, o)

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

// heldAfter returns the step with its holder named, given who did the task before.
func (s Step) heldAfter(previous string, team []string) Step {
	if s.From == Previous && !slices.Contains(team, Previous) {
		s.From = previous
	}
	return s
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

func (p Player) handoff(ctx context.Context, e Episode, step Step) (Observation, error) {
	if err := ctx.Err(); err != nil {
		return Observation{}, err
	}
	h := p.request(e, step)
	d, err := p.Router.Handoff(ctx, h)
	if err != nil {
		return Observation{}, err
	}
	return observationOf(h.Candidates, step, d)
}

// chosen takes a sidecar in shadow mode that was proposed nobody by its own pick.
func chosen(d contract.Decision) string { return cmp.Or(d.Chosen(), d.Recommended) }

func observationOf(team []string, step Step, d contract.Decision) (Observation, error) {
	agent := chosen(d)
	o := Observation{Step: step, Decision: d, Move: Move{Agent: slices.Index(team, agent)}}
	if o.Agent < 0 {
		return o, fmt.Errorf("the answer was %q (%s), which is none of the candidates", agent, d.Reason)
	}
	for _, c := range d.Candidates {
		if c.Agent == agent {
			o.Believed = &c.Mean
		}
	}
	return o, nil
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
