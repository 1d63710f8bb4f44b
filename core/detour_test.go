package core_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cadmas/core"
)

// pathOf reads agents in the order that they had a request. A capital worked on
// it. Only t can reach others: s, r, m and b.
func pathOf(agents string) (path []core.Hop) {
	from := ""
	for _, letter := range strings.Split(agents, "") {
		hop := core.Hop{From: from, To: strings.ToLower(letter), Worked: letter != strings.ToLower(letter)}
		if from == "t" {
			hop.Reachable = []string{"s", "r", "m", "b"}
		}
		path, from = append(path, hop), hop.To
	}
	return path
}

func TestDetours(t *testing.T) {
	for name, c := range map[string]struct {
		path string
		want []core.Detour
	}{
		"the right desk at once":                    {"tR", nil},
		"a second triage on the only way":           {"tmC", nil},
		"a hand-back":                               {"tstR", []core.Detour{{1, 2, "r"}}},
		"a long way round is one detour":            {"tmctB", []core.Detour{{1, 3, "b"}}},
		"a loop within a loop is one detour":        {"tmcmtB", []core.Detour{{1, 4, "b"}}},
		"the second triage errs":                    {"tmcmX", []core.Detour{{2, 3, "x"}}},
		"two wrong desks":                           {"tstmtR", []core.Detour{{1, 2, "r"}, {3, 4, "r"}}},
		"a hop to a peer that the sender can reach": {"tsR", []core.Detour{{1, 2, "r"}}},
		"the same hop after real work":              {"tSR", nil},
		"a planner gets the floor back":             {"tStRtB", nil},
		"the sender should have kept it":            {"tsT", []core.Detour{{1, 2, ""}}},
		"the same desk does it the second time":     {"trtR", nil},
		"a new topic at the last desk":              {"stR", nil},
	} {
		if got := core.Detours(pathOf(c.path)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestDetoursNeverOverlapOrHoldWork(t *testing.T) {
	rng, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		agents := make([]byte, 1+rng.IntN(12))
		for i := range agents {
			agents[i] = "tttsrmbcSR"[rng.IntN(10)]
		}
		path, end := pathOf(string(agents)), 0
		for _, d := range core.Detours(path) {
			if d.First < end || d.End <= d.First || d.End >= len(path) || slices.ContainsFunc(path[d.First:d.End], func(h core.Hop) bool { return h.Worked }) {
				t.Fatalf("%s has %v", agents, d)
			}
			end, found = d.End, found+1
		}
	}
	if found < 1000 {
		t.Errorf("only %d detours were generated", found)
	}
}
