package watch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"cadmas/core"
	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// untagged is the tag of a job that began with no words.
var untagged = event.Tag{Skill: "general", Source: contract.TagTagger}

var states = map[conversation.State]contract.JobState{
	conversation.Open: contract.JobOpen, conversation.Finished: contract.JobFinished,
	conversation.Passed: contract.JobPassed, conversation.Failed: contract.JobClosed,
}

// decisionID names the job that began at a step: by the decision that the step
// followed or else by a UUID of version 7, which is the same on every sidecar.
func (v *view) decisionID(at int) string {
	step := v.steps[at]
	if step.Decision != "" {
		return step.Decision
	}
	sum, t := sha256.Sum256([]byte(v.Namespace+"\x00"+v.Session+"\x00"+step.ID)), DateOf(step)
	id := uuid.UUID(sum[:16])
	binary.BigEndian.PutUint64(id[:8], uint64(t.UnixMilli())<<16|7<<12|uint64(t.Nanosecond()%1e6)>>8)
	id[8] = id[8]&0x3f | 0x80
	return id.String()
}

// DateOf returns when a step is said to have happened.
func DateOf(step event.Step) time.Time { return time.Unix(0, cmp.Or(step.Dated, step.Time)).UTC() }

// decisions returns what the reading says of each decision, and the decisions
// that it makes or makes anew. Both are by id.
func (w *Watcher) decisions(ctx context.Context, v *view) (readings map[string]*history.Reading, made map[string]*history.Entry, err error) {
	readings, made = map[string]*history.Reading{}, map[string]*history.Entry{}
	for _, j := range v.Jobs {
		v.readParts(j, readings)
	}
	turns := map[int]triage.Turn{}
	for _, l := range v.Lessons {
		turns[l.Step] = l.Turn
	}
	senders := map[int][]string{} // by message
	for _, j := range v.Jobs {
		if v.implied(j.Step) {
			continue
		}
		id, r := v.decisionID(j.Step), v.readJob(j)
		if earlier := senders[j.Message]; j.From != "" && !slices.Contains(earlier, j.From) {
			// An agent that hands a request back chooses nothing.
			r.FirstChoice, r.Opens, senders[j.Message] = !slices.Contains(earlier, j.Agent), earlier == nil, append(earlier, j.From)
		}
		if readings[id] = r; !r.Reported {
			continue
		}
		e, was := v.entry(j), v.stored[id]
		if v.steps[j.Step].Decision == "" {
			r.Basis = fmt.Sprint(v.message(j.Message).ID, e.Previous, e.Skill, len(e.Specialists))
		}
		if was != nil && was.Reported && was.Basis == r.Basis {
			continue
		}
		if r.Basis == "" { // the decision was asked for, but can be lost or still on its way
			if asked, err := w.Jobs.History.Get(v.Namespace, id); err != nil {
				return nil, nil, err
			} else if asked != nil {
				continue
			}
		}
		w.Observe(ctx, e, turns[j.Step])
		made[id] = e
	}
	return readings, made, nil
}

// entry returns the decision of a job that steps told of.
func (v *view) entry(j conversation.Job) *history.Entry {
	step, message := v.steps[j.Step], v.message(j.Message)
	tag, tagged := v.tags[message.ID]
	if !tagged {
		tag = untagged
	}
	e := &history.Entry{FromSteps: true, Text: message.Text, Decision: contract.Decision{
		ID: v.decisionID(j.Step), Namespace: v.Namespace, Session: v.Session, Time: DateOf(step), TraceID: step.TraceID,
		From: j.From, Proposed: j.Agent, Specialists: j.Specialists,
		Skill: tag.Skill, Context: tag.Context, Tag: contract.Tag{Source: tag.Source}, Degraded: tag.Source == contract.TagFallback,
	}}
	if e.Context == nil {
		e.Context = contract.Labels{}
	}
	if j.Previous >= 0 {
		e.Previous = v.decisionID(v.Jobs[j.Previous].Step)
	}
	e.TraceParent = TraceParent(step)
	return e
}

// TraceParent names a step's span as the W3C header does, or is empty.
func TraceParent(step event.Step) string {
	switch {
	case step.TraceID == "" || step.SpanID == "":
		return ""
	case step.Unsampled:
		return "00-" + step.TraceID + "-" + step.SpanID + "-00"
	}
	return "00-" + step.TraceID + "-" + step.SpanID + "-01"
}

// readJob returns what the reading says of the decision with which a job began.
func (v *view) readJob(j conversation.Job) *history.Reading {
	step := v.steps[j.Step]
	r := &history.Reading{Step: step.ID, State: states[j.State], Version: step.Version, Asked: v.asked(j), Credited: v.credited(j)}
	if !v.settled(j.Step) {
		r.WrongTurn = v.finding(v.wrongTurn(j))
	}
	if review := v.reviews[step.ID]; review != nil {
		r.Review = &contract.Reviewed{Agent: contract.RulingFor(review.Agent).Name, Time: review.Given, Found: v.finding(v.unreviewed[j.Step])}
	}
	if _, spelled := v.decisions[step.ID]; spelled {
		return r
	}
	var usage core.Usage
	for _, s := range v.work[j.Step] {
		usage = usage.Plus(UsageOf(s))
		r.Credited = r.Credited && len(s.Pool) == 0 // the pool's member did the work
	}
	r.Reported, r.Cost, r.Tokens, r.LatencyMS = true, usage.Cost, usage.Tokens, usage.LatencyMS
	return r
}

// readParts covers the further decisions within a job: its pool's, and those of its follow-ups.
func (v *view) readParts(j conversation.Job, readings map[string]*history.Reading) {
	for _, step := range v.work[j.Step] {
		for _, id := range step.Pool {
			earlier := readings[id]
			readings[id] = &history.Reading{Asked: v.asked(j), Credited: v.credited(j) || earlier != nil && earlier.Credited}
		}
	}
	for _, at := range j.Steps {
		if step := v.steps[at]; step.Decision != "" && step.To == j.Agent {
			_, spelled := v.decisions[step.ID]
			readings[step.Decision] = &history.Reading{Asked: DateOf(step).UnixNano(), Credited: spelled && v.credited(j)}
		}
	}
}

// credited reports whether a verdict on the session is about a job. The reports on
// a decision say by themselves whether its agent worked.
func (v *view) credited(j conversation.Job) bool {
	_, spelled := v.decisions[v.steps[j.Step].ID]
	t := v.wrongTurn(j)
	return (j.Worked || spelled) && (t == nil || !t.Sure)
}

func (v *view) asked(j conversation.Job) int64 {
	if j.Message < 0 {
		return DateOf(v.steps[j.Step]).UnixNano()
	}
	return DateOf(v.steps[j.Message]).UnixNano()
}

// wrongTurn is the job's, unless a pool's member declined the request or a peer
// resolved it: then it was the agent's own, and was handed back.
func (v *view) wrongTurn(j conversation.Job) *conversation.WrongTurn {
	t := j.WrongTurn
	if d, spelled := v.decisions[v.steps[j.Step].ID]; spelled && t != nil {
		if d.IsCandidate(cmp.Or(t.Resolver, t.Better)) || !d.AmongSpecialists() && d.Has(contract.Declined) {
			return nil
		}
	}
	return t
}

// finding returns nil for nil.
func (v *view) finding(t *conversation.WrongTurn) *contract.Finding {
	if t == nil {
		return nil
	}
	var wasted core.Usage
	for _, at := range t.Wasted {
		wasted = wasted.Plus(UsageOf(v.steps[at]))
	}
	f := &contract.Finding{
		Verdict: contract.VerdictPossible, Cause: contract.CauseWrongSpecialist, Why: t.Why, BetterAgent: t.Better, Resolver: t.Resolver,
		WastedCost: wasted.Cost, WastedTokens: wasted.Tokens, WastedMS: wasted.LatencyMS,
	}
	if t.Sure {
		f.Verdict = contract.VerdictMisdelegation
	}
	return f
}

// UsageOf returns what a step took.
func UsageOf(s event.Step) core.Usage {
	return core.Usage{Cost: s.Cost, Tokens: s.Tokens, LatencyMS: s.LatencyMS}
}

// store writes what has changed to the history, and reports whether a verdict on
// the session would now be about other decisions.
func (w *Watcher) store(v *view, readings map[string]*history.Reading, made map[string]*history.Entry) (recredit bool, err error) {
	h := w.Jobs.History
	for id, r := range readings {
		was := v.stored[id]
		if !reflect.DeepEqual(was, r) {
			recredit = recredit || was == nil || was.Credited != r.Credited || was.Asked != r.Asked
			err = cmp.Or(err, h.SetReading(v.Namespace, id, r))
		}
		if e := made[id]; e != nil {
			err = cmp.Or(err, h.Add(e, ""))
		}
	}
	for id, was := range v.stored {
		if readings[id] == nil {
			recredit, err = true, cmp.Or(err, h.DropReading(v.Namespace, id, was))
		}
	}
	v.stored = readings
	return recredit, err
}
