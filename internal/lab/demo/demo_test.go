package demo

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

func TestTheDemoFillsEveryViewOfTheDashboard(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	c := client.New(s.URL, "")
	defer c.Close()
	if err := play(t.Context(), c, io.Discard); err != nil {
		t.Fatal(err)
	}

	activity := testkit.As[contract.Activity](t, http.StatusOK, s.Call(t, "GET /v1/activity", ""))
	if !slices.ContainsFunc(activity.Changes, func(c contract.CellChange) bool { return c.Agent == breaks && !c.Rose }) {
		t.Errorf("the drift is not among the changes %+v", activity.Changes)
	}
	if activity.Shadow == nil || activity.Shadow.Disagreed == 0 {
		t.Errorf("shadow mode expects no gain: %+v", activity.Shadow)
	}
	// docs/guides/dashboard.md opens the newest misdelegation.
	flagged := testkit.As[contract.DecisionPage](t, http.StatusOK, s.Call(t, "GET /v1/decisions?verdict=misdelegation&limit=1", "")).Decisions
	if len(flagged) == 0 || flagged[0].Chosen() != breaks || flagged[0].Outcomes[0].Cause != contract.CauseStale {
		t.Errorf("the newest misdelegation is not the drift's: %+v", flagged)
	}
	if matrix := testkit.As[contract.Matrix](t, http.StatusOK, s.Call(t, "GET /v1/matrix", "")); matrix.Contexts != len(kinds) {
		t.Errorf("%d kinds of task fall into %d contexts", len(kinds), matrix.Contexts)
	}
	teams := testkit.As[contract.TeamPage](t, http.StatusOK, s.Call(t, "GET /v1/teams", "")).Teams
	if !slices.ContainsFunc(teams, func(p contract.TeamRecord) bool { return len(p.Roles) != len(teams[0].Roles) }) {
		t.Errorf("the %d teams do not differ in size", len(teams))
	}
}

func TestTheDemoNamesADesksBlindSpotsAndShowsTheLift(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	c := client.New(s.URL, "")
	defer c.Close()
	var out strings.Builder
	if err := playDesk(t.Context(), c, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"sent sim-sales a request for sim-refunds", "sent sim-refunds a request for sim-shipping", "mended", "Routing is better"} {
		if !strings.Contains(out.String(), want) || strings.Count(out.String(), " times, ") != 2 {
			t.Errorf("want %q and two wrong turns in:\n%s", want, out.String())
		}
	}
	activity := testkit.As[contract.Activity](t, http.StatusOK, s.Call(t, "GET /v1/activity?namespace="+deskNamespace, ""))
	if slices.ContainsFunc(activity.Changes, func(c contract.CellChange) bool { return !c.Rose }) {
		t.Errorf("no desk gets worse, but the changes are %+v", activity.Changes)
	}
	t.Log(out.String())
}
