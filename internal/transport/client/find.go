package client

import (
	"context"
	"fmt"
	"strings"

	"cadmas/internal/contract"
)

// AllBeliefs follows a query through all of its pages.
func (c *Client) AllBeliefs(ctx context.Context, q contract.BeliefQuery) ([]contract.Belief, error) {
	all := []contract.Belief{}
	for {
		page, err := c.Beliefs(ctx, q)
		if all = append(all, page.Beliefs...); err != nil || page.Next == "" {
			return all, err
		}
		q.Cursor = page.Next
	}
}

// WhyNoBeliefs tells a person where else to look after an empty answer.
func (c *Client) WhyNoBeliefs(ctx context.Context, q contract.BeliefQuery) string {
	here := contract.NamespaceOf(q.Namespace)
	text := fmt.Sprintf("No beliefs found in namespace %q. They come from outcomes with a score: POST /v1/outcomes.", here)
	list, _ := c.Namespaces(ctx) // a hint is optional
	var others []string
	for _, n := range list.Namespaces {
		if n.Name != here {
			others = append(others, n.Name)
		}
	}
	if len(others) > 0 {
		text += "\nWith --namespace you can look in: " + strings.Join(others, ", ")
	}
	return text
}

// FindDecision is Decision, but without a namespace it looks in all of them.
func (c *Client) FindDecision(ctx context.Context, namespace, id string) (contract.Record, error) {
	record, err := c.Decision(ctx, namespace, id)
	if namespace != "" || !contract.DecisionNotFound.Is(err) {
		return record, err
	}
	list, _ := c.Namespaces(ctx) // without it, the first answer stands
	for _, n := range list.Namespaces {
		if record, err := c.Decision(ctx, n.Name, id); err == nil {
			return record, nil
		}
	}
	return record, err
}

// LatestDecision returns a namespace's newest decision.
func (c *Client) LatestDecision(ctx context.Context, namespace string) (contract.Record, error) {
	page, err := c.Decisions(ctx, contract.DecisionQuery{Namespace: namespace, Limit: 1})
	if err != nil {
		return contract.Record{}, err
	}
	if len(page.Decisions) == 0 {
		return contract.Record{}, fmt.Errorf("namespace %q has no decisions yet", contract.NamespaceOf(namespace))
	}
	return c.Decision(ctx, namespace, page.Decisions[0].ID)
}
