package e2e

import (
	"archive/zip"
	"math"
	"os"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// The files in testdata were written by a sidecar of format 1, and every later
// one must read them. Never write them again; add new ones for a new format.
//
// Both hold the same: deep scored 7 in 8 outcomes and fast 1.5 in 6. In the store,
// 6 of each are in a checkpoint, and a retraction and a reset took two more back.
func wantFormat1(t *testing.T, s *testkit.Sidecar) {
	t.Helper()
	got := beliefs(t, s, "?context=language=go")
	if len(got) != 2 || got[0].Observations != 8 || got[1].Observations != 6 {
		t.Fatalf("got %+v", got)
	}
	if math.Abs(got[0].Mean-7.0/8) > 0.2 || math.Abs(got[1].Mean-1.5/6) > 0.2 {
		t.Errorf("got %+v", got)
	}
	d := handoff(t, s, `{"task": {"skill": "code", "context": {"language": "go"}}, "explore": false}`)
	if d.Mode != contract.Shadow || d.Recommended != "deep" || len(d.Candidates) != 2 || *d.Candidates[0].Cost != 0.02 {
		t.Errorf("got %+v", d)
	}
}

func TestAStoreOfFormat1Opens(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader("testdata/store-format-1.zip")
	must(t, err)
	defer archive.Close()
	data := t.TempDir()
	must(t, os.CopyFS(data, archive))
	s := testkit.Start(t, testkit.Serve{Data: data, Config: "retention: 36500d"})
	wantFormat1(t, s)
	past := testkit.As[contract.DecisionPage](t, 200, s.Call(t, "GET /v1/decisions?session=chat", "")).Decisions
	if len(past) != 1 || past[0].Text != "Fix the retry test" || len(past[0].Outcomes) != 1 {
		t.Fatalf("got %+v", past)
	}
	if best := past[0].Candidates[0]; best.Agent != "deep" || best.Observations == 0 || best.Cost == nil {
		t.Errorf("got %+v", best)
	}
	operate(t, s, []string{"retract", "kept"}, "Retracted 1 outcome.")
}

func TestAnExportOfFormat1IsImported(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, testkit.Serve{})
	operate(t, s, []string{"import", "testdata/export-format-1.jsonl"})
	wantFormat1(t, s)
}
