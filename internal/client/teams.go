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

// Team returns a past plan with its outcomes.
func (c *Client) Team(ctx context.Context, namespace, id string) (contract.TeamRecord, error) {
	return call[contract.TeamRecord](ctx, c, http.MethodGet, address("/v1/teams/", namespace, id), nil)
}
