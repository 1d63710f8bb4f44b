package client

import (
	"context"
	"net/http"

	"cadmas/internal/contract"
)

// Routes sums up who hands requests to whom, and the wrong turns.
func (c *Client) Routes(ctx context.Context, q contract.RouteQuery) (contract.Routes, error) {
	return call[contract.Routes](ctx, c, http.MethodGet, "/v1/routes?"+encodeQuery(q), nil)
}

// Lift compares the routed group with the control group.
func (c *Client) Lift(ctx context.Context, q contract.LiftQuery) (contract.Lift, error) {
	return call[contract.Lift](ctx, c, http.MethodGet, "/v1/lift?"+encodeQuery(q), nil)
}
