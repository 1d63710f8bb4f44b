package fleet

import (
	"bytes"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/service/pending"
	"cadmas/internal/testkit"
)

func pair(t *testing.T) (a, b *sidecar) {
	t.Parallel()
	url, _ := startServer(t)
	return newSidecar(t, url, 1), newSidecar(t, url, 2)
}

func TestEveryKindOfEventSpreads(t *testing.T) {
	a, b := pair(t)
	a.join()
	b.join()
	ctx := t.Context()
	_, err := a.PutAgent(ctx, "", "steady", contract.Agent{Skills: []string{"code"}})
	must(t, err)
	_, err = a.PutNamespace(ctx, "other", contract.Namespace{Mode: contract.Shadow})
	must(t, err)
	for n := range 128 {
		a.report(contract.Outcome{Agent: "steady"}, float64(min(n%4, 1)))
		a.report(contract.Outcome{Agent: "fading"}, float64(1-n/96))
	}
	agree(t, "fading", tally{128, 96}, a, b)
	if n, err := b.Namespace(ctx, "other"); n.Mode != contract.Shadow || err != nil {
		t.Errorf("the brake is %+v, %v", n, err)
	}
	if _, err := b.Agent(ctx, "", "steady"); err != nil {
		t.Error(err)
	}
	here, _ := a.Activity(ctx, contract.ActivityQuery{})
	testkit.Eventually(t, "the verdicts in hindsight", func() bool {
		there, _ := b.Activity(ctx, contract.ActivityQuery{})
		return there.Misdelegations == here.Misdelegations && here.Misdelegations > 0
	})

	_, err = b.Retract(ctx, contract.Retraction{IDs: []string{b.report(contract.Outcome{Agent: "steady"}, 1).ID}})
	must(t, err)
	_, err = b.Reset(ctx, contract.Reset{Agent: "fading"})
	must(t, err)
	agree(t, "fading", tally{}, b, a)
	agree(t, "steady", tally{128, 96}, b, a)
}

func TestRepeatsCountOnceAndTheEarliestOfTwoReportsWins(t *testing.T) {
	a, b := pair(t)
	repeated, disputed := a.decide("repeated"), a.decide("disputed")
	for _, s := range []*sidecar{b, a} {
		s.report(contract.Outcome{ID: "o", Agent: "alone"}, 1)
		s.report(contract.Outcome{DecisionID: repeated}, 1)
	}
	// The earlier report has to wait for its decision, and the later one does not.
	early := b.report(contract.Outcome{DecisionID: disputed}, 0.25)
	if late := a.report(contract.Outcome{DecisionID: disputed}, 1); !early.Pending || late.Pending {
		t.Fatalf("got %+v and %+v", early, late)
	}
	a.join()
	agree(t, "disputed", tally{1, 1}, a)
	b.join()
	agree(t, "disputed", tally{1, 0.25}, b, a)
	agree(t, "repeated", tally{1, 1}, a, b)
	agree(t, "alone", tally{1, 1}, a, b)
	if record, err := a.Decision(t.Context(), "", disputed); len(record.Outcomes) != 1 || record.Outcomes[0].ID != early.ID {
		t.Errorf("the decision shows %+v, %v", record.Outcomes, err)
	}

	// Taking the winner back does not bring the loser back, and leaves room for a correction.
	_, err := a.Retract(t.Context(), contract.Retraction{IDs: []string{early.ID}})
	must(t, err)
	agree(t, "disputed", tally{}, a, b)
	b.report(contract.Outcome{ID: "correction", DecisionID: disputed}, 0.5)
	agree(t, "disputed", tally{1, 0.5}, b, a)
}

func TestAPendingOutcomeOutlivesRestartsAndFindsADecisionThatWasNeverSent(t *testing.T) {
	a, b := pair(t)
	o := contract.Outcome{DecisionID: a.decide("x")}
	if first, again := b.report(o, 1), b.report(o, 1); !first.Pending || first.Duplicate || !again.Duplicate {
		t.Errorf("got %+v and %+v", first, again)
	}
	b.report(contract.Outcome{DecisionID: a.decide("x"), Agent: "no candidate"}, 1)
	team, err := a.PlanTeam(t.Context(), contract.TeamRequest{Task: &contract.Task{Text: "Fix the bug"}, Backbone: "m"})
	must(t, err)
	b.report(contract.Outcome{DecisionID: team.ID}, 1)
	for _, id := range []string{"typo", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"} { // the second is from 2022
		if _, err := b.Outcome(t.Context(), contract.Outcome{DecisionID: id, Success: new(true)}); !contract.DecisionNotFound.Is(err) {
			t.Errorf("%s got %v", id, err)
		}
	}

	a.rejoin()
	b.rejoin()
	agree(t, "x", tally{1, 1}, b, a)
	if _, refused := b.Member().Pending.Waiting(); refused != 1 {
		t.Errorf("%d were refused, want the one that named no candidate", refused)
	}
	if record, err := b.Team(t.Context(), "", team.ID); len(record.Outcomes) != 1 {
		t.Errorf("the plan has %+v, %v", record.Outcomes, err)
	}
}

func TestWhatWasLearnedAloneIsSharedAndALostStreamIsRepaired(t *testing.T) {
	a, b := pair(t)
	a.restart(service.DefaultSettings(), false).report(contract.Outcome{Agent: "x"}, 1)
	a.rejoin()
	b.join().report(contract.Outcome{Agent: "x"}, 0)
	agree(t, "x", tally{2, 1}, a, b)

	a.stop() // for good, so b must also repair a's part
	must(t, b.fleet.js.DeleteStream(t.Context(), "cadmas_log"))
	c := newSidecar(t, b.url, 3).join()
	c.report(contract.Outcome{Agent: "x"}, 0.5)
	c.report(contract.Outcome{Agent: "x"}, 0.5)
	agree(t, "x", tally{4, 2}, c, b)
}

func TestAnImportSeedsAFleetAndIsRefusedInsideOne(t *testing.T) {
	a, b := pair(t)
	var file bytes.Buffer
	a.restart(service.DefaultSettings(), false).report(contract.Outcome{Agent: "x"}, 1)
	must(t, a.Export(t.Context(), &file, ""))
	if _, err := b.join().Import(t.Context(), bytes.NewReader(file.Bytes()), contract.ImportQuery{}); !contract.InvalidField.Is(err) {
		t.Errorf("inside the fleet got %v", err)
	}
	agree(t, "x", tally{}, b)
	seed := newSidecar(t, a.url, 3).restart(service.DefaultSettings(), false)
	_, err := seed.Import(t.Context(), &file, contract.ImportQuery{})
	must(t, err)
	agree(t, "x", tally{1, 1}, seed.rejoin(), b)
}

func TestCheckpointsBoundTheStreamAndStartAnEmptyDisk(t *testing.T) {
	a, cutOff := pair(t)
	cutOff.report(contract.Outcome{Agent: "x"}, 0.5)
	a.join()
	_, err := a.PutAgent(t.Context(), "", "x", contract.Agent{})
	must(t, err)
	for range 6 {
		a.report(contract.Outcome{Agent: "x"}, 1)
	}
	agree(t, "x", tally{6, 6}, a)
	stream, err := a.fleet.js.Stream(t.Context(), "cadmas_log")
	must(t, err)
	last := stream.CachedInfo().State.LastSeq

	// With a retention of a second, all of that is soon old.
	brief := service.DefaultSettings()
	brief.Retention = time.Second
	time.Sleep(1300 * time.Millisecond)
	stream, err = a.restart(brief, true).join().fleet.js.Stream(t.Context(), "cadmas_log")
	must(t, err)
	testkit.Eventually(t, "the stream to be purged", func() bool {
		info, err := stream.Info(t.Context())
		return err == nil && info.State.FirstSeq > last
	})

	a.rejoin().report(contract.Outcome{Agent: "x"}, 0)
	// What the other did while cut off is older than the checkpoint, and counts just after it.
	empty := newSidecar(t, a.url, 3).join()
	agree(t, "x", tally{8, 6.5}, cutOff.join(), a, empty)
	agree(t, "x", tally{8, 6.5}, cutOff.rejoin())
	if _, err := empty.Agent(t.Context(), "", "x"); err != nil {
		t.Error(err)
	}
}

func TestADeletionHeardLateSparesTheDecisionsMadeSince(t *testing.T) {
	a, b := pair(t)
	a.join()
	b.join()
	a.report(contract.Outcome{Agent: "x"}, 1)
	agree(t, "x", tally{1, 1}, a, b)
	before := b.decide("x")
	b.leave()
	must(t, a.DeleteNamespace(t.Context(), "default"))
	time.Sleep(2 * time.Millisecond) // an id counts milliseconds
	since := b.decide("x")

	agree(t, "x", tally{}, a, b.join())
	testkit.Eventually(t, "the earlier decision to go", func() bool {
		_, found := b.Member().Recall(pending.Ref{Namespace: "default", ID: before})
		return !found
	})
	if _, found := b.Member().Recall(pending.Ref{Namespace: "default", ID: since}); !found {
		t.Error("the decision that was made after the deletion is gone")
	}
}
