package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/dashboard"
)

func TestTheJaegerAddressMustBeAWebAddress(t *testing.T) {
	for address, valid := range map[string]bool{
		"":                           true,
		"https://ops.example/jaeger": true,
		"localhost:16686":            false,
		"javascript:alert(1)":        false,
		"http://":                    false,
		"http://ops.example/?q=1":    false,
	} {
		if err := (dashboard.Settings{JaegerURL: address}).Validate(); (err == nil) != valid {
			t.Errorf("%q gives %v", address, err)
		}
	}
}

func TestThePageIsTheSameWhateverTheSidecarHolds(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	before := s.Call(t, "GET /", "")
	plant(t, s, hardCode(), "deep-reasoner", "fast-editor", "")
	if after := s.Call(t, "GET /", ""); before.Status != http.StatusOK || string(after.Body) != string(before.Body) {
		t.Errorf("the page was %d %s, and is %s", before.Status, before.Body, after.Body)
	}
	if policy := before.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestTheViewsSurviveARestartAndFollowARetraction(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	plant(t, s, hardCode(), "deep-reasoner", "fast-editor", "")
	views := func() (all string) {
		for _, path := range []string{"matrix", "cell?agent=deep-reasoner&skill=code&context=%7B%22difficulty%22:%22hard%22%7D", "activity"} {
			all += string(s.Call(t, "GET /v1/"+path, "").Body)
		}
		return all
	}
	before := views()
	send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{ID: "false", Agent: "deep-reasoner", Task: hardCode(), Success: new(false)})
	if views() == before {
		t.Fatal("an outcome changed nothing")
	}
	send[contract.Retracted](t, s, "POST /v1/retractions", contract.Retraction{IDs: []string{"false"}})
	testkit.Eventually(t, "the views to be as before the outcome", func() bool { return views() == before })
	s.Kill()
	if s = testkit.Start(t, testkit.Serve{Data: s.Data}); views() != before {
		t.Errorf("after a restart the views are\n%s\nwant\n%s", views(), before)
	}
}
