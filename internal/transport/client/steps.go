package client

import (
	"context"
	"net/http"

	"cadmas/internal/contract"
)

// Steps reports what happened in a conversation.
func (c *Client) Steps(ctx context.Context, s contract.Steps) (contract.StepsReceipt, error) {
	return call[contract.StepsReceipt](ctx, c, http.MethodPost, "/v1/steps", s)
}

// Review says whose job a decision's request was.
func (c *Client) Review(ctx context.Context, r contract.Review) (contract.Record, error) {
	return call[contract.Record](ctx, c, http.MethodPost, "/v1/reviews", r)
}
