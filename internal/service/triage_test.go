package service

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"cadmas/internal/contract"
)

const desks = `"from": "triage", "specialists": ["cards", "cash"]`

// request makes up a message for a desk.
func request(rng *rand.Rand, desk string) string {
	words := map[string][]string{
		"cards": {"card", "pin", "expired", "contactless", "replacement", "plastic"},
		"cash":  {"machine", "withdrawal", "notes", "atm", "dispenser", "coins"},
	}[desk]
	return fmt.Sprintf("hello my %s and %s %s today", words[rng.IntN(6)], words[rng.IntN(6)], words[rng.IntN(6)])
}

// watchBlindTriage watches a triage that sends everything to cards, which hands back what is not its job.
func (r *rig) watchBlindTriage(n int) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		desk := []string{"cards", "cash"}[i%2]
		text, previous := request(rng, desk), contract.Decision{}
		hop := func(fields string) {
			previous = do(r, r.Handoff, `{"task": {"text": %q}, "observed": true, "worked": false, "previous": %q, %s}`, text, previous.ID, fields)
		}
		if hop(desks + `, "proposed": "cards"`); desk == "cash" {
			hop(`"from": "cards", "proposed": "triage"`)
			hop(desks + `, "proposed": "cash"`)
		}
		r.report(previous, `"status": "finished"`)
	}
}

func (r *rig) triaged(fields string) contract.Decision {
	return do(r, r.Handoff, `{"task": {"text": "the atm kept my notes and coins"}, "dry_run": true, %s%s}`, desks, fields)
}

func TestTriageLearnsFromWhoResolvedRequests(t *testing.T) {
	r := newRig(t)
	go r.Run(t.Context())
	if d := r.triaged(""); d.Agent != nil || r.triaged(`, "proposed": "cards"`).Chosen() != "cards" {
		t.Fatalf("knowing nothing, it answered %+v", d)
	}
	r.watchBlindTriage(120)
	for _, fields := range []string{"", `, "proposed": "cards"`} {
		if d := r.triaged(fields); d.Chosen() != "cash" || d.Reason != contract.LearnedTriage || len(d.Triage.Words) == 0 {
			t.Errorf("with %q got %+v", fields, d)
		}
	}
	if d := r.triaged(`, "proposed": "cards", "exclude": ["cash"]`); d.Chosen() != "cards" {
		t.Errorf("it chose an excluded agent: %+v", d)
	}
	if d := do(r, r.Handoff, `{"task": {"text": "the atm kept my notes", "skill": "@route"}, "candidates": ["x"]}`); d.Skill != "cash" {
		t.Errorf("the route as a skill gave %+v", d)
	}
	activity, err := r.Activity(t.Context(), contract.ActivityQuery{})
	if got := activity.Triage.Total; err != nil || got.Requests != 120 || got.TriageWrong != 60 || got.Savable == 0 {
		t.Errorf("got %+v, %v", got, err)
	}

	var export bytes.Buffer
	other := newRig(t)
	if err := r.Export(t.Context(), &export, ""); err != nil {
		t.Fatal(err)
	}
	if _, err := other.Import(t.Context(), &export, contract.ImportQuery{}); err != nil || other.triaged("").Triage.Confidence != r.triaged("").Triage.Confidence {
		t.Errorf("after an import got %+v, %v", other.triaged(""), err)
	}

	r.setBrake(`{"mode": "shadow"}`)
	if d := r.triaged(`, "proposed": "cards"`); d.Chosen() != "cards" || d.Recommended != "cash" {
		t.Errorf("in shadow mode got %+v", d)
	}
	do(r, r.Reset, `{"all": true}`)
	if d := r.triaged(`, "proposed": "cards"`); d.Recommended != "cards" {
		t.Errorf("after a reset got %+v", d)
	}
}

func TestAnOutcomeCanNameTheResolverAndBeTakenBackWhole(t *testing.T) {
	r := newRig(t)
	go r.Run(t.Context())
	d := do(r, r.Handoff, `{"task": {"text": "the atm kept my notes"}, %s, "proposed": "cards"}`, desks)
	receipt := r.report(d, `"agent": "cash", "success": true`)
	r.report(d, `"agent": "cash", "success": true`)
	got := r.recorded(d).Outcomes
	if len(got) != 2 || got[1].Agent != "cash" || !got[1].Learned || got[0].Agent != "cards" || got[0].BetterAgent != "cash" {
		t.Fatalf("got %+v", got)
	}
	do(r, r.Retract, `{"ids": [%q]}`, receipt.ID)
	r.report(d, `"agent": "cash", "success": true`) // a retry
	activity := r.settled()
	if activity.Triage != nil || slices.ContainsFunc(r.recorded(d).Outcomes, func(o contract.Report) bool { return !o.Retracted }) {
		t.Errorf("got %+v and %+v", activity, r.recorded(d).Outcomes)
	}
}

func TestWithoutStoredTextTriageIsOff(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.StoreText = false })
	r.watchBlindTriage(40)
	_, err := try(r, r.Outcome, `{"task": {"text": "atm"}, "agent": "cash", %s, "status": "finished"}`, desks)
	if d := r.triaged(""); d.Agent != nil || d.Reason != contract.TriageOff || !contract.InvalidField.Is(err) {
		t.Errorf("got %+v, %v", d, err)
	}
	var export bytes.Buffer
	if err := r.Export(t.Context(), &export, ""); err != nil || bytes.Contains(export.Bytes(), []byte(`"triage"`)) {
		t.Errorf("the export has %s, %v", export.Bytes(), err)
	}
}

func TestASpecialistThatJoinsAPoolIsExploredLikeItsPeer(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.Policy = "adaptive" })
	for range 50 {
		r.ask(`"from": "triage", "specialists": ["ada", "sales"], "proposed": "ada"`)
	}
	if c := r.ask(`"candidates": ["ada", "bo"]`).Candidates; c[0].Score != c[1].Score {
		t.Errorf("with no outcome for either, got %+v", c)
	}
}
