package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/transport/client"
)

// The support desk has a namespace of its own. It is watched first, and then
// half of its chats are routed.
const (
	deskNamespace = "support-desk"
	triageAgent   = "sim-triage"
	watchedChats  = 150
	splitChats    = 1200
	// Of every ratingCycle customers, so many are satisfied: fewer if they were sent to
	// the wrong desk. They are counted and not drawn, since a run of bad luck would
	// raise an alert about a desk that has not changed.
	ratingCycle                              = 20
	satisfiedAtOnce, satisfiedAfterWrongTurn = 19, 2
)

var (
	desks        = []string{"sim-sales", "sim-refunds", "sim-shipping"}
	descriptions = []string{"Prices, stock and discounts", "Refunds for broken goods", "Delivery dates and tracking"}
)

// topic is a kind of message. The simulated triage sends it to guess, and the desk
// resolves it. It is nobody's job if there is no desk.
type topic struct {
	desk, guess string
	texts       []string
}

// mended is the topic that the triage gets right once its prompt has been changed.
const mended = 3

var topics = []topic{
	{desks[0], desks[0], []string{"How much is the %s?", "Is the %s in stock in blue?", "Do you give a discount if I buy three of the %s?"}},
	{desks[1], desks[1], []string{"I want a refund for the %s", "The %s broke after a day, please refund me"}},
	{desks[2], desks[2], []string{"When will my %s arrive?", "The tracking page shows nothing for my %s"}},
	mended: {desks[1], desks[0], []string{"The price of the %s was too high, can I get my money back?", "I bought the %s by mistake and would like my money back"}},
	{desks[2], desks[1], []string{"I paid for the %s and the parcel never came", "The courier returned my %s to your depot"}},
}

// repairs is asked for now and then, and no desk does them.
var repairs = topic{"", desks[1], []string{"Can you repair my %s?", "Where do I send the %s for repair?"}}

var products = []string{"kettle", "desk lamp", "rain jacket", "keyboard", "tent", "coffee grinder", "backpack"}

// playDesk shows wrong turns being named, reviewed and mended, and then being stopped.
func playDesk(ctx context.Context, sidecar *client.Client, out io.Writer) error {
	d := desk{sidecar: sidecar, rng: rand.New(rand.NewPCG(1, 2)), version: "first"}
	for i, name := range desks {
		if _, err := sidecar.PutAgent(ctx, deskNamespace, name, contract.Agent{Description: descriptions[i]}); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "A SIMULATED support desk has a triage agent with blind spots. Cadmas watches %d chats:\n\n", watchedChats)
	routes, err := d.watch(ctx)
	if err != nil {
		return err
	}
	for _, wrong := range routes.WrongTurns {
		fmt.Fprintf(out, "  %d times, %s sent %s a request for %s, such as\n    %q\n", wrong.Count, wrong.From, wrong.Agent, wrong.BetterAgent, wrong.Examples[0].Text)
		review := contract.Review{Namespace: deskNamespace, DecisionID: wrong.Examples[0].ID, Agent: contract.RulingFor(wrong.BetterAgent)}
		if _, err := sidecar.Review(ctx, review); err != nil {
			return err
		}
	}

	fmt.Fprint(out, "\nA simulated reviewer confirms one of each, and mends one blind spot in the triage's prompt:\n\n")
	d.version = "mended"
	if routes, err = d.watch(ctx); err != nil {
		return err
	}
	for _, v := range routes.Versions {
		fmt.Fprintf(out, "  %-8s %s wrong turns\n", v.Version, percent(float64(v.WrongTurns)/float64(v.Requests)))
	}

	fmt.Fprintf(out, "\nNow Cadmas may correct the triage in half of %d more chats. The rest are the control group:\n\n", splitChats)
	if _, err := sidecar.PutNamespace(ctx, deskNamespace, contract.Namespace{Share: new(0.5)}); err != nil {
		return err
	}
	for range splitChats {
		if err := d.chat(ctx, true); err != nil {
			return err
		}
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

// desk is the simulated team, with the version of its triage's prompt.
type desk struct {
	sidecar *client.Client
	rng     *rand.Rand
	version string
	chats   int
}

// watch holds some chats in which the sidecar has no say, and returns the routes so far.
func (d *desk) watch(ctx context.Context) (contract.Routes, error) {
	for range watchedChats {
		if err := d.chat(ctx, false); err != nil {
			return contract.Routes{}, err
		}
	}
	return d.sidecar.Routes(ctx, contract.RouteQuery{Namespace: deskNamespace})
}

// chat plays one customer's request and rating. If ask is set, the sidecar may correct the triage.
func (d *desk) chat(ctx context.Context, ask bool) error {
	d.chats++
	at := d.rng.IntN(len(topics))
	t, session := topics[at], fmt.Sprint("customer-", d.chats)
	if d.chats%25 == 0 {
		t = repairs
	} else if at == mended && d.version == "mended" {
		t.guess = t.desk
	}
	task := contract.Task{Text: fmt.Sprintf(t.texts[d.rng.IntN(len(t.texts))], products[d.rng.IntN(len(products))]), Skill: "support", Context: contract.Labels{}}
	first := d.step(conversation.Handoff, triageAgent, t.guess, 0.001)
	if ask {
		answer, err := d.sidecar.Handoff(ctx, contract.Handoff{Namespace: deskNamespace, Task: &task, Session: session, From: triageAgent, Proposed: t.guess, Specialists: desks})
		if err != nil {
			return err
		}
		first.To, first.DecisionID = answer.Chosen(), answer.ID
	}
	steps := []contract.ConversationStep{{Type: conversation.User, Text: task.Text, Skill: task.Skill, Context: task.Context}, first}
	satisfied := satisfiedAtOnce
	if first.To != t.desk {
		satisfied, steps = satisfiedAfterWrongTurn, append(steps, d.step(conversation.Handoff, first.To, triageAgent, 0.002))
	}
	if first.To != t.desk && t.desk != "" {
		steps = append(steps, d.step(conversation.Handoff, triageAgent, t.desk, 0.001))
	}
	if t.desk != "" {
		steps = append(steps, d.step(conversation.Tool, t.desk, "", 0.002))
	}
	steps = append(steps, d.step(conversation.Reply, cmp.Or(t.desk, triageAgent), "", 0.002))
	if _, err := d.sidecar.Steps(ctx, contract.Steps{Namespace: deskNamespace, Session: session, Specialists: desks, Steps: steps}); err != nil {
		return err
	}
	_, err := d.sidecar.Outcome(ctx, contract.Outcome{Namespace: deskNamespace, Session: session, Success: new(d.chats%ratingCycle < satisfied), Source: contract.FromHuman})
	return err
}

func (d *desk) step(kind conversation.Type, agent, to string, cost float64) contract.ConversationStep {
	step := contract.ConversationStep{Type: kind, Agent: agent, To: to, Cost: &cost, LatencyMS: new(500 + 400*d.rng.Float64())}
	if agent == triageAgent {
		step.Version = d.version
	}
	return step
}
