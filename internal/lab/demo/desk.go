package demo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"

	"cadmas/internal/contract"
	"cadmas/internal/transport/client"
)

// The support desk has a namespace of its own. It is watched first, and then
// half of its chats are routed.
const (
	deskNamespace = "support-desk"
	triageAgent   = "sim-triage"
	watchedChats  = 150
	splitChats    = 700
	// A customer who was sent to the wrong desk is less often satisfied.
	satisfiedAtOnce, satisfiedAfterDetour = 0.95, 0.3
)

var desks = []string{"sim-sales", "sim-refunds", "sim-shipping"}

// topic is a kind of message. The simulated triage sends it to guess, and the desk resolves it.
type topic struct {
	desk, guess string
	texts       []string
}

var topics = []topic{
	{desks[0], desks[0], []string{"How much is the %s?", "Is the %s in stock in blue?", "Do you give a discount if I buy three of the %s?"}},
	{desks[1], desks[1], []string{"I want a refund for the %s", "The %s broke after a day, please refund me"}},
	{desks[2], desks[2], []string{"When will my %s arrive?", "The tracking page shows nothing for my %s"}},
	{desks[1], desks[0], []string{"The price of the %s was too high, can I get my money back?", "I bought the %s by mistake and would like my money back"}},
	{desks[2], desks[1], []string{"I paid for the %s and the parcel never came", "The courier returned my %s to your depot"}},
}

var products = []string{"kettle", "desk lamp", "rain jacket", "keyboard", "tent", "coffee grinder", "backpack"}

// playDesk shows wrong turns being named, and then being stopped.
func playDesk(ctx context.Context, sidecar *client.Client, out io.Writer) error {
	fmt.Fprintf(out, "A SIMULATED support desk has a triage agent with blind spots. Cadmas watches %d chats:\n\n", watchedChats)
	rng := rand.New(rand.NewPCG(1, 2))
	play := func(first, n int, watch bool) (err error) {
		for i := first; i < first+n && err == nil; i++ {
			err = (&chat{sidecar: sidecar, session: fmt.Sprint("customer-", i+1)}).play(ctx, rng, watch)
		}
		return err
	}
	if err := play(0, watchedChats, true); err != nil {
		return err
	}
	routes, err := sidecar.Routes(ctx, contract.RouteQuery{Namespace: deskNamespace})
	if err != nil {
		return err
	}
	for _, d := range routes.Detours {
		fmt.Fprintf(out, "  %d times, %s sent %s a request for %s, such as\n    %q\n", d.Count, d.From, d.Agent, d.BetterAgent, d.Examples[0].Text)
	}

	fmt.Fprintf(out, "\nNow it may correct the triage in half of %d more chats. The rest are the control group:\n\n", splitChats)
	if _, err := sidecar.PutNamespace(ctx, deskNamespace, contract.Namespace{Share: new(0.5)}); err != nil {
		return err
	}
	if err := play(watchedChats, splitChats, false); err != nil {
		return err
	}
	lift, err := sidecar.Lift(ctx, contract.LiftQuery{Namespace: deskNamespace})
	if err != nil {
		return err
	}
	for i, group := range []contract.Group{lift.Control, lift.Routed} {
		fmt.Fprintf(out, "  %-8s %s wrong turns, %s satisfied\n", []string{"control", "routed"}[i], percent(*group.WrongTurns), percent(*group.Success))
	}
	_, err = fmt.Fprintf(out, "\n  %s\n", lift.Summary)
	return err
}

// chat is one customer's request. It keeps its first error, and does nothing after it.
type chat struct {
	sidecar       *client.Client
	session, text string
	last          contract.Decision
	err           error
}

func (c *chat) play(ctx context.Context, rng *rand.Rand, watch bool) error {
	t := topics[rng.IntN(len(topics))]
	c.text = fmt.Sprintf(t.texts[rng.IntN(len(t.texts))], products[rng.IntN(len(products))])
	satisfied := satisfiedAtOnce
	if c.handOff(ctx, triageAgent, t.guess, watch); c.last.Chosen() != t.desk {
		satisfied = satisfiedAfterDetour
		c.report(ctx, contract.Outcome{Status: contract.Passed, Cost: new(0.002), LatencyMS: new(900 + 300*rng.Float64())})
		c.handOff(ctx, c.last.Chosen(), triageAgent, true)
		c.report(ctx, contract.Outcome{Status: contract.Passed, Cost: new(0.001), LatencyMS: new(500 + 200*rng.Float64())})
		c.handOff(ctx, triageAgent, t.desk, true)
	}
	c.report(ctx, contract.Outcome{Status: contract.Finished, Cost: new(0.004), LatencyMS: new(1500 + 900*rng.Float64())})
	c.report(ctx, contract.Outcome{Success: new(rng.Float64() < satisfied), Source: contract.FromHuman})
	return c.err
}

func (c *chat) handOff(ctx context.Context, from, to string, observed bool) {
	h := contract.Handoff{
		Namespace: deskNamespace, Task: &contract.Task{Text: c.text, Skill: "support", Context: contract.Labels{}}, Session: c.session,
		From: from, Proposed: to, Observed: observed, Previous: c.last.ID,
	}
	if from == triageAgent {
		h.Specialists = desks
	}
	if c.err == nil {
		c.last, c.err = c.sidecar.Handoff(ctx, h)
	}
}

func (c *chat) report(ctx context.Context, o contract.Outcome) {
	if o.Namespace, o.DecisionID = deskNamespace, c.last.ID; c.err == nil {
		_, c.err = c.sidecar.Outcome(ctx, o)
	}
}
