package grade

import (
	"fmt"
	"testing"

	"cadmas/internal/lab/dataset"
)

func FuzzOnlyTheLastAnswerCounts(f *testing.F) {
	f.Add(`So \boxed{\frac{1}{2}}. The answer is: **0.5**`, "1/2", 7)
	f.Add("#### 1,234e2\n(B)", "1.234,5", -40)
	f.Fuzz(func(t *testing.T, reply, expected string, final int) {
		_, _ = Expected(t.Context(), dataset.Task{Expected: expected}, reply) // it must not panic
		if score, err := Expected(t.Context(), dataset.Task{Expected: fmt.Sprint(final)}, fmt.Sprint(reply, "\nAnswer: ", final)); score != 1 {
			t.Errorf("got %v, %v", score, err)
		}
	})
}
