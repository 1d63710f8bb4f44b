package judging_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestAResultThatCrashesOrHangsAJudgeTakesNoOtherWithIt(t *testing.T) {
	for fault, timeout := range map[string]string{"crash": "1m", "hang": "2s"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			self, err := os.Executable()
			b := &bench{T: t, config: fmt.Sprintf("judges:\n  python: {plugin: %q, env: [AS_JUDGE=1], workers: 8, timeout: %s}\n", self, timeout)}
			b.must(err)
			b.start("")
			const good = 11
			bad := b.result(fault, false)
			outcomes := []contract.Outcome{bad}
			for range good {
				outcomes = append(outcomes, b.result("slow", false))
			}
			for _, o := range outcomes {
				_, err := b.api.Outcome(t.Context(), o)
				b.must(err)
			}
			for _, o := range outcomes {
				testkit.Eventually(t, "the end of judging", func() bool { return b.judging(o).State != "pending" })
			}
			if j := b.judging(bad); j.State != "failed" || b.observations() != good {
				t.Errorf("the bad result is %+v, and %d of %d good ones were learned", j, b.observations(), good)
			}
			if n := strings.Count(b.Log(), "plugin is down"); fault == "crash" && n > 3 {
				t.Errorf("the judge went down %d times, want at most 3", n)
			}
		})
	}
}
