package conversation

import (
	"cmp"
	"slices"
	"time"
)

// Order returns the positions of steps in the order in which they happened,
// whatever order they came in. Of steps with one id, it keeps the first.
func Order(steps []Step) []int {
	byID, times := make(map[string]int, len(steps)), make([]int64, len(steps))
	order := make([]int, 0, len(steps))
	for i, s := range steps {
		if _, repeated := byID[s.ID]; !repeated {
			byID[s.ID], times[i], order = i, s.Time, append(order, i)
		}
	}
	sortByTime := func() {
		slices.SortFunc(order, func(a, b int) int {
			if times[a] != times[b] {
				return cmp.Compare(times[a], times[b])
			}
			return cmp.Compare(steps[a].ID, steps[b].ID)
		})
	}
	settle := func() {
		followCauses(steps, order, byID, times)
		sortByTime()
	}
	sortByTime()
	settle()
	for range maxLagging {
		lags := lags(steps, order, times)
		if len(lags) == 0 {
			break
		}
		for _, i := range order {
			if steps[i].Type != User {
				times[i] += lags[steps[i].Agent]
			}
		}
		settle()
	}
	return order
}

// followCauses delays each step until just after those that it names. A circle of
// names is cut where it is entered, which depends on order alone.
func followCauses(steps []Step, order []int, byID map[string]int, times []int64) {
	visited := make([]bool, len(steps))
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i] = true
		for _, id := range [...]string{steps[i].After, steps[i].Parent} {
			if cause, known := byID[id]; known && id != "" {
				visit(cause)
				times[i] = max(times[i], times[cause]+1)
			}
		}
	}
	for _, i := range order {
		visit(i)
	}
}

const (
	// maxLag is the most that a host's clock is taken to be behind.
	maxLag = int64(2 * time.Minute)
	// maxLagging bounds a chain of agents on such a host. Each shows once the one before it is in its place.
	maxLagging = 8
)

// lags returns how far behind the clocks of some agents are: those that seem to act
// out of turn, and then to ignore the first handoff or call that they get.
func lags(steps []Step, order []int, times []int64) map[string]int64 {
	lags, early, seen := map[string]int64{}, map[string]int64{}, map[string]bool{}
	for at, i := range order {
		s := steps[i]
		if s.Gap {
			return nil
		}
		inTurn := s.Type == User || s.After != "" || (at > 0 && steps[order[at-1]].Type == User)
		if !seen[s.Agent] && !inTurn {
			early[s.Agent] = times[i]
		}
		seen[s.Agent], seen[s.To] = true, true
		if began, ok := early[s.To]; ok && s.To != "" {
			delete(early, s.To)
			ignored := at+1 == len(order) || steps[order[at+1]].Agent != s.To
			if lag := times[i] - began + 1; ignored && lag <= maxLag && lag > int64(time.Second) {
				lags[s.To] = lag
			}
		}
	}
	return lags
}
