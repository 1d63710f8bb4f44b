package grade

import (
	"context"
	"errors"
	"fmt"

	"cadmas/internal/lab/dataset"
	"cadmas/plugins/sdk"
)

// ErrAbstained says that the judge works, but has no verdict on this reply.
var ErrAbstained = errors.New("the judge abstained")

// With grades by a judge plugin. The judge sees the task's metadata, with its
// id and expected answer added under those names unless they are taken.
func With(judge sdk.Judge) Func {
	return func(ctx context.Context, task dataset.Task, reply string) (float64, error) {
		metadata := map[string]any{"id": task.ID, "expected": task.Expected}
		for name, value := range task.Metadata {
			metadata[name] = value
		}
		verdict, err := judge.Judge(ctx, sdk.Task{Text: task.Text, Metadata: metadata}, sdk.Result{Text: reply})
		if err == nil && verdict.Abstained {
			err = fmt.Errorf("%w: %s", ErrAbstained, verdict.Detail)
		}
		return verdict.Score, err
	}
}
