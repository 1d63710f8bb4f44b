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

func startOnZip(t *testing.T, path string) *testkit.Sidecar {
	t.Helper()
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	data := t.TempDir()
	must(t, os.CopyFS(data, archive))
	return testkit.Start(t, testkit.Serve{Data: data, Config: "retention: 36500d"})
}

func TestAStoreOfFormat1Opens(t *testing.T) {
	t.Parallel()
	s := startOnZip(t, "testdata/store-format-1.zip")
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

// In the rollout files, the namespace support has 80 requests that its triage gave
// to cards or cash, 20 of them wrongly to cards. In trial, 69 of 72 routed sessions
// succeeded, and 28 of 88 in the control group.
func wantRollout(t *testing.T, s *testkit.Sidecar) {
	t.Helper()
	activity := testkit.As[contract.Activity](t, 200, s.Call(t, "GET /v1/activity?namespace=support", ""))
	if triage := activity.Triage; activity.Misdelegations != 20 || triage == nil || triage.Total.Requests != 80 || triage.Total.TriageWrong != 20 {
		t.Errorf("got %d wrong turns and %+v", activity.Misdelegations, triage)
	}
	d := handoff(t, s, `{"namespace": "support", "task": {"text": "the atm kept my notes and coins"}, "from": "triage", "specialists": ["cards", "cash"], "dry_run": true}`)
	if d.Chosen() != "cash" || d.Reason != contract.LearnedTriage {
		t.Errorf("triage answered %+v", d)
	}
	lift := testkit.As[contract.Lift](t, 200, s.Call(t, "GET /v1/lift?namespace=trial", ""))
	if lift.Routed.Sessions != 72 || lift.Control.Sessions != 88 || lift.Success == nil || math.Abs(lift.Success.Difference-(69.0/72-28.0/88)) > 1e-9 || lift.Verdict != "better" {
		t.Errorf("got %+v", lift)
	}
}

func TestAStoreOfFormat1KeepsItsTriageWrongTurnsAndLift(t *testing.T) {
	t.Parallel()
	s := startOnZip(t, "testdata/store-format-1-rollout.zip")
	for range 2 { // the first stop rewrites it
		wantRollout(t, s)
		wrong := testkit.As[contract.DecisionPage](t, 200, s.Call(t, "GET /v1/decisions?namespace=support&verdict=misdelegation", "")).Decisions
		if len(wrong) != 20 || wrong[0].Session != "chat-77" || wrong[0].Text == "" {
			t.Errorf("got %d wrong turns: %+v", len(wrong), wrong)
		}
		stop(t, s)
		s = testkit.Start(t, testkit.Serve{Data: s.Data, Config: "retention: 36500d"})
	}
}

func TestAnExportOfFormat1KeepsItsTriageWrongTurnsAndLift(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, testkit.Serve{})
	operate(t, s, []string{"import", "testdata/export-format-1-rollout.jsonl"})
	wantRollout(t, s)
}
