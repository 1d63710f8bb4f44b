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

// WrongTurn is a job that the request should not have gone to.
type WrongTurn struct {
	Job
	// HandedBack says that the job was the agent's own, since a peer of its pool
	// then did it. Otherwise the job began a detour.
	HandedBack bool
	// Better is who should have had the request, if the path shows that.
	Better               string
	WastedCost, WastedMS *float64
}

// WrongTurns returns those on a path whose last job the resolver did.
func (p Path) WrongTurns(resolver string) (turns []WrongTurn) {
	hops := make([]core.Hop, len(p))
	for i, j := range p {
		hops[i] = core.Hop{From: j.From, To: resolver, Reachable: j.Specialists}
		if i == len(p)-1 {
			break
		}
		hops[i].To, hops[i].Worked = j.Holder(), !j.idle(p[i+1].Entry)
		if !hops[i].Worked && hops[i].To != resolver && j.IsCandidate(resolver) {
			turns = append(turns, WrongTurn{Job: j, HandedBack: true})
		}
	}
	for _, d := range core.Detours(hops) {
		turn := WrongTurn{Job: p[d.First], Better: d.Better}
		if turn.IsCandidate(resolver) {
			continue
		}
		for _, j := range p[d.First:d.End] {
			cost, latency := j.Usage(j.Holder())
			turn.WastedCost, turn.WastedMS = Sum(turn.WastedCost, cost), Sum(turn.WastedMS, latency)
		}
		turns = append(turns, turn)
	}
	return turns
}
