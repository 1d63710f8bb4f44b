package ledger

import "cadmas/internal/state/event"

// retractions says quickly whether an outcome has been taken back.
type retractions struct {
	all     []event.Event
	byID    map[string]int64 // to the time of the retraction
	byAgent map[string][]event.Event
	// struck holds the events that lost to a rival.
	struck map[event.Position]bool
}

func (r *retractions) add(e event.Event) {
	if r.all == nil {
		r.byID, r.byAgent, r.struck = map[string]int64{}, map[string][]event.Event{}, map[event.Position]bool{}
	}
	if e.Retraction == nil {
		r.all, r.struck[e.Position()] = append(r.all, event.Event{Time: e.Time, Origin: e.Origin, Seq: e.Seq}), true
		return
	}
	r.all = append(r.all, e)
	for _, id := range e.Retraction.IDs {
		r.byID[id] = max(r.byID[id], e.Recorded)
	}
	if agent := e.Retraction.Agent; agent != "" {
		r.byAgent[agent] = append(r.byAgent[agent], e)
	}
}

// after returns a copy without the retractions up to p.
func (r *retractions) after(p event.Position) (rest retractions) {
	for _, e := range r.all {
		if p < e.Position() {
			rest.add(e)
		}
	}
	return rest
}

func (r *retractions) strikes(e event.Event) bool { return len(r.struck) > 0 && r.struck[e.Position()] }

func (r *retractions) cover(e event.Event) bool {
	if r.strikes(e) {
		return true
	}
	if h := e.Hindsight; h != nil { // it goes with its outcome
		e.Time, e.Outcome = h.Time, &event.Outcome{ID: h.ID, Cell: h.Cell}
	}
	if e.Outcome == nil {
		return false
	}
	for _, by := range r.byAgent[e.Outcome.Agent] {
		if e.Recorded < by.Recorded && by.Retraction.Since <= e.Time && e.Time <= by.Retraction.Until {
			return true
		}
	}
	return e.Recorded < r.byID[e.Outcome.ID]
}
