package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestOnAFullDiskOutcomesAreRefusedAndHandoffsGoOn(t *testing.T) {
	t.Parallel()
	disk := testkit.SmallDisk(t)
	serve := testkit.Serve{Data: filepath.Join(disk, "data")}
	s := testkit.Start(t, serve)
	teach(t, s, "a", 5, 0)
	wantRefusal := func() (decision string) {
		t.Helper()
		decision = handoff(t, s, `{`+codeTask+`, "candidates": ["a"]}`).ID
		refusal := testkit.As[contract.Problem](t, 503, s.Call(t, "POST /v1/outcomes", fmt.Sprintf(`{"decision_id": %q, "success": true}`, decision)))
		wantAll(t, refusal.Code+refusal.Detail+problems(t, s)["disk"], "storage_unavailable", "nothing was stored", "free some space")
		return decision
	}

	filler := testkit.FillDisk(t, disk, 100<<20)
	wantRefusal()
	last := testkit.FillDisk(t, disk, 0)
	wantRefusal()
	testkit.As[contract.Namespace](t, 200, s.Call(t, "PUT /v1/namespaces/braked", `{"mode": "shadow"}`))
	wantAll(t, string(s.Call(t, "GET /v1/export", "").Body), `"count":5`)
	must(t, s.Stop())
	wantNoStart(t, serve.Data, "MiB free, and the store needs")

	must(t, os.Remove(last))
	s = testkit.Start(t, serve)
	wantAll(t, string(s.Call(t, "GET /v1/namespaces/braked", "").Body), `"mode":"shadow"`)
	decision := wantRefusal()
	must(t, os.Remove(filler))
	outcome(t, s, `{"decision_id": %q, "success": true}`, decision)
	testkit.Eventually(t, "every part to recover", func() bool { return len(problems(t, s)) == 0 })
	if got := beliefs(t, s, "")[0].Observations; got != 6 {
		t.Errorf("%d observations for 6 acknowledged outcomes", got)
	}
}
