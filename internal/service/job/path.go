package job

import (
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
)

// maxPath bounds the handoffs of one request that are followed back.
const maxPath = 32

// Path is the jobs that one request passed through, in order.
type Path []Job

// PathTo follows a request back from its last job to where it began: with a
// user, or with an agent that had delivered a result. It goes on past one such
// agent that passed the same request on, as a planner does. With an error, also
// that an earlier decision is unknown, it returns the part that it has found.
func (x Index) PathTo(last Job) (Path, error) {
	path := Path{last}
	for len(path) < maxPath {
		earlier, err := x.previous(path[0])
		if earlier.Entry == nil || err != nil || earlier.delivered() && (path[0].Previous == "" || slices.ContainsFunc(path[:len(path)-1], Job.delivered)) {
			return path, err
		}
		if slices.ContainsFunc(path, func(j Job) bool { return j.ID == earlier.ID }) {
			break // callers choose the ids of observed handoffs, and can make a ring of them
		}
		path = slices.Insert(path, 0, earlier)
	}
	return path, nil
}

func (x Index) previous(j Job) (Job, error) {
	switch {
	case j.Previous != "":
		e, err := x.Decision(j.Namespace, j.Previous)
		if err != nil {
			return Job{}, err
		}
		return x.Load(e)
	case j.From == "" || j.Session == "":
		return Job{}, nil
	}
	before := contract.DecisionQuery{Namespace: j.Namespace, Session: j.Session, Cursor: j.ID}
	return x.Latest(before, func(earlier Job) bool { return follows(j.Entry, earlier) })
}

// Turn is what a path shows of one of its handoffs.
type Turn struct {
	Job
	// Agent got the request, and Right is who should have, if the path shows that.
	Agent, Right, Resolver string
	// Cause is set if the handoff was a misdelegation: it began a detour, or the
	// agent passed on a job that a peer of its pool then did.
	Cause                contract.Cause
	WastedCost, WastedMS *float64
}

// Turns returns the right and the wrong turns on a path whose last job the
// resolver did. It leaves out the handoffs that only followed from a wrong one.
func (p Path) Turns(resolver string) (turns []Turn) {
	hops := p.hops(resolver)
	settled := make([]bool, len(p))
	for _, d := range core.Detours(hops) {
		turn := Turn{Job: p[d.First], Agent: hops[d.First].To, Right: d.Better, Resolver: resolver, Cause: contract.CauseDetour}
		wasted := d.End
		if back := hops[d.End]; back.To == turn.From && !back.Worked {
			wasted++ // the sender had to choose a second time
		}
		for i := d.First; i < wasted; i++ {
			cost, latency := p[i].Usage(hops[i].To)
			turn.WastedCost, turn.WastedMS, settled[i] = Sum(turn.WastedCost, cost), Sum(turn.WastedMS, latency), true
		}
		if settled[d.End] = true; !turn.IsCandidate(resolver) {
			turns = append(turns, turn)
		}
	}
	route := core.Route(hops)
	for i, j := range p {
		turn := Turn{Job: j, Agent: hops[i].To, Right: hops[i].To, Resolver: resolver}
		sameRequest := func(wrong Turn) bool { return wrong.From == j.From && wrong.Text == j.Text }
		switch last := i == len(p)-1; {
		case !hops[i].Worked && turn.Agent != resolver && j.IsCandidate(resolver):
			turn.Right, turn.Cause = resolver, contract.CauseHandedBack
		case last && j.Agent != nil && j.Chosen() != resolver && slices.Contains(j.Specialists, resolver):
			// The outcome itself says that another specialist resolved the request.
			turn.Agent, turn.Cause = j.Chosen(), contract.CauseDetour
		case settled[i] || !slices.Contains(route, i) || slices.ContainsFunc(turns, sameRequest):
			continue
		}
		turns = append(turns, turn)
	}
	return turns
}

func (p Path) hops(resolver string) []core.Hop {
	hops := make([]core.Hop, len(p))
	for i, j := range p {
		hops[i] = core.Hop{From: j.From, To: resolver, Worked: true, Reachable: j.Specialists}
		if i < len(p)-1 {
			hops[i].To, hops[i].Worked = j.Worker(), !j.idle(p[i+1].Entry)
		}
	}
	return hops
}
