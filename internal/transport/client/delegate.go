package client

import (
	"context"
	"net/http"

	"cadmas/internal/contract"
)

// Delegate runs Algorithm 1 on a task.
func (c *Client) Delegate(ctx context.Context, r contract.TaskRequest) (contract.Delegation, error) {
	return call[contract.Delegation](ctx, c, http.MethodPost, "/v1/tasks", r)
}
