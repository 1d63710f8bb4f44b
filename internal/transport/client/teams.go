package client

import (
	"context"
	"net/http"

	"cadmas/internal/contract"
)

// PlanTeam sizes a team to a backbone's competence on a task.
func (c *Client) PlanTeam(ctx context.Context, r contract.TeamRequest) (contract.Team, error) {
	return call[contract.Team](ctx, c, http.MethodPost, "/v1/teams", r)
}

// Teams returns a page of past plans.
func (c *Client) Teams(ctx context.Context, q contract.TeamQuery) (contract.TeamPage, error) {
	return call[contract.TeamPage](ctx, c, http.MethodGet, "/v1/teams?"+encodeQuery(q), nil)
}
