package core

import (
	"math"
	"strconv"
	"testing"
)

// The positions are the first 64 bits of SHA-256, worked out with Python's hashlib.
func TestASessionsGroupNeverChangesBetweenReleases(t *testing.T) {
	for session, position := range map[string]float64{"s1": 0.749791, "s2": 0.032475, "客": 0.771551} {
		if AssignGroup("default", session, position-1e-6) != Control || AssignGroup("default", session, position+1e-6) != Routed {
			t.Errorf("%s does not become routed at a share of %v", session, position)
		}
	}
}

func TestAGrowingShareRoutesThatPartAndKeepsThoseItHad(t *testing.T) {
	const sessions = 10_000
	routed := map[int]bool{}
	for _, share := range []float64{0, 0.01, 0.1, 0.5, 0.9, 1} {
		for n := range sessions {
			if AssignGroup("default", strconv.Itoa(n), share) == Routed {
				routed[n] = true
			} else if routed[n] {
				t.Fatalf("session %d left the routed group at a share of %v", n, share)
			}
		}
		if math.Abs(float64(len(routed))-share*sessions) > 4*math.Sqrt(sessions*share*(1-share)) {
			t.Errorf("a share of %v routed %d of %d", share, len(routed), sessions)
		}
	}
}
