package client

import (
	"context"
	"net/http"

	"cadmas/internal/contract"
)

// Handoff decides who takes a task.
func (c *Client) Handoff(ctx context.Context, h contract.Handoff) (contract.Decision, error) {
	return call[contract.Decision](ctx, c, http.MethodPost, "/v1/handoffs", h)
}

// Outcome reports how work went.
func (c *Client) Outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	return call[contract.Receipt](ctx, c, http.MethodPost, "/v1/outcomes", o)
}

// Retract takes outcomes back.
func (c *Client) Retract(ctx context.Context, r contract.Retraction) (contract.Retracted, error) {
	return call[contract.Retracted](ctx, c, http.MethodPost, "/v1/retractions", r)
}

// Agents returns a namespace's registry.
func (c *Client) Agents(ctx context.Context, namespace string) (contract.AgentList, error) {
	return call[contract.AgentList](ctx, c, http.MethodGet, address("/v1/agents", namespace, ""), nil)
}

// PutAgent registers an agent.
func (c *Client) PutAgent(ctx context.Context, namespace, name string, a contract.Agent) (contract.Agent, error) {
	return call[contract.Agent](ctx, c, http.MethodPut, address("/v1/agents/", namespace, name), a)
}

// PutNamespace sets a namespace's mode or learning.
func (c *Client) PutNamespace(ctx context.Context, name string, n contract.Namespace) (contract.Namespace, error) {
	return call[contract.Namespace](ctx, c, http.MethodPut, address("/v1/namespaces/", "", name), n)
}

// Namespaces lists the namespaces that have stored anything.
func (c *Client) Namespaces(ctx context.Context) (contract.NamespaceList, error) {
	return call[contract.NamespaceList](ctx, c, http.MethodGet, "/v1/namespaces", nil)
}

// Beliefs returns a page of beliefs.
func (c *Client) Beliefs(ctx context.Context, q contract.BeliefQuery) (contract.BeliefPage, error) {
	return call[contract.BeliefPage](ctx, c, http.MethodGet, "/v1/beliefs?"+encodeQuery(q), nil)
}

// Decisions returns a page of past decisions.
func (c *Client) Decisions(ctx context.Context, q contract.DecisionQuery) (contract.DecisionPage, error) {
	return call[contract.DecisionPage](ctx, c, http.MethodGet, "/v1/decisions?"+encodeQuery(q), nil)
}

// Decision returns a past decision with its outcomes.
func (c *Client) Decision(ctx context.Context, namespace, id string) (contract.Record, error) {
	return call[contract.Record](ctx, c, http.MethodGet, address("/v1/decisions/", namespace, id), nil)
}

// Namespace returns a namespace's mode and whether it learns.
func (c *Client) Namespace(ctx context.Context, name string) (contract.Namespace, error) {
	return call[contract.Namespace](ctx, c, http.MethodGet, address("/v1/namespaces/", "", name), nil)
}

// Reset forgets what was learned.
func (c *Client) Reset(ctx context.Context, r contract.Reset) (contract.Forgotten, error) {
	return call[contract.Forgotten](ctx, c, http.MethodPost, "/v1/resets", r)
}

// DeleteNamespace removes a namespace and all that it holds.
func (c *Client) DeleteNamespace(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, address("/v1/namespaces/", "", name), nil)
	return err
}

// DeleteSession erases a conversation.
func (c *Client) DeleteSession(ctx context.Context, e contract.Erasure) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, address("/v1/sessions/", e.Namespace, e.Session), nil)
	return err
}

// Steps reports what happened in a conversation.
func (c *Client) Steps(ctx context.Context, s contract.Steps) (contract.StepsReceipt, error) {
	return call[contract.StepsReceipt](ctx, c, http.MethodPost, "/v1/steps", s)
}

// Review says whose job a decision's request was.
func (c *Client) Review(ctx context.Context, r contract.Review) (contract.Record, error) {
	return call[contract.Record](ctx, c, http.MethodPost, "/v1/reviews", r)
}

// Routes sums up who hands requests to whom, and the wrong turns.
func (c *Client) Routes(ctx context.Context, q contract.RouteQuery) (contract.Routes, error) {
	return call[contract.Routes](ctx, c, http.MethodGet, "/v1/routes?"+encodeQuery(q), nil)
}

// Lift compares the routed group with the control group.
func (c *Client) Lift(ctx context.Context, q contract.LiftQuery) (contract.Lift, error) {
	return call[contract.Lift](ctx, c, http.MethodGet, "/v1/lift?"+encodeQuery(q), nil)
}

// PlanTeam sizes a team to a backbone's competence on a task.
func (c *Client) PlanTeam(ctx context.Context, r contract.TeamRequest) (contract.Team, error) {
	return call[contract.Team](ctx, c, http.MethodPost, "/v1/teams", r)
}

// Teams returns a page of past plans.
func (c *Client) Teams(ctx context.Context, q contract.TeamQuery) (contract.TeamPage, error) {
	return call[contract.TeamPage](ctx, c, http.MethodGet, "/v1/teams?"+encodeQuery(q), nil)
}
