package core

import "slices"

// Hop is one handoff on the path that a request took.
type Hop struct {
	// From is empty where a user gave the request to To.
	From, To string
	// Worked says that To did some work before it passed the request on.
	Worked bool
	// Reachable lists the agents that From could have handed the request to.
	Reachable []string
}

// Detour is a stretch of a path that the request need not have taken.
type Detour struct {
	// The agents that the hops from First up to, but not including, End led to
	// had the request for nothing. Hop First was the wrong turn.
	First, End int
	// Better is where the sender of hop First should have sent the request. It is
	// empty if the path does not show that.
	Better string
}

// Detours returns the wrong turns, in order, on a path whose last hop led to the
// agent that resolved the request.
//
// What remains of the path when its loops are erased is the route that the
// request should have taken. A loop in which nobody worked is a detour, and so is
// a stretch of the route through idle agents to one that its sender could reach.
func Detours(path []Hop) []Detour {
	route, detours := eraseLoops(path)
	next := map[string]string{}
	for i := 0; i < len(route); i++ {
		first := route[i]
		if i = shortcut(path, route, i); route[i] != first {
			detours = enclose(detours, Detour{First: first, End: route[i]})
		}
		next[path[first].From] = path[route[i]].To
	}
	for i, d := range detours {
		detours[i].Better = next[path[d.First].From]
	}
	slices.SortFunc(detours, func(a, b Detour) int { return a.First - b.First })
	// An agent that resolves the request the second time was the right one the first time.
	return slices.DeleteFunc(detours, func(d Detour) bool { return d.Better == path[d.First].To })
}

// Route returns the hops of a path that remain when its loops are erased.
func Route(path []Hop) []int {
	route, _ := eraseLoops(path)
	return route
}

// eraseLoops returns the hops that remain, and the loops in which nobody worked.
func eraseLoops(path []Hop) (route []int, idleLoops []Detour) {
	for i, hop := range path {
		route = append(route, i)
		left := slices.IndexFunc(route, func(earlier int) bool { return path[earlier].From == hop.To })
		if left < 0 {
			continue
		}
		if first := route[left]; first < i && idle(path[first:i]) {
			idleLoops = enclose(idleLoops, Detour{First: first, End: i})
		}
		route = route[:left]
	}
	return route, idleLoops
}

// shortcut returns the last step of the route that the sender of step i could
// have taken at once, with no work lost.
func shortcut(path []Hop, route []int, i int) int {
	first := route[i]
	for j := len(route) - 1; j > i && path[first].From != ""; j-- {
		if slices.Contains(path[first].Reachable, path[route[j]].To) && idle(path[first:route[j]]) {
			return j
		}
	}
	return i
}

func idle(hops []Hop) bool { return !slices.ContainsFunc(hops, func(h Hop) bool { return h.Worked }) }

// enclose adds a detour in place of those that lie within it.
func enclose(detours []Detour, outer Detour) []Detour {
	return append(slices.DeleteFunc(detours, func(d Detour) bool { return outer.First <= d.First && d.End <= outer.End }), outer)
}
