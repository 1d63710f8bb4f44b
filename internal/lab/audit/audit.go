package audit

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
)

// Result is what an audit found.
type Result struct {
	Conversations int `json:"conversations"`
	Messages      int `json:"messages"`
	// WrongTurns are sure. Both lists are in the order of their conversations.
	WrongTurns []WrongTurn          `json:"wrong_turns"`
	Possible   []WrongTurn          `json:"possible_wrong_turns"`
	Triage     Savings              `json:"triage"`
	Traces     contract.TraceStatus `json:"traces"`
}

// WrongTurn is a handoff or a call that went to the wrong agent.
type WrongTurn struct {
	Session     string           `json:"session"`
	From        string           `json:"from"`
	Agent       string           `json:"agent"`
	BetterAgent string           `json:"better_agent"`
	Why         conversation.Why `json:"why"`
	// Text is the user's message, masked.
	Text    string `json:"text,omitempty"`
	TraceID string `json:"trace_id,omitempty"`
	Wasted  Usage  `json:"wasted"`

	position int
}

// Usage is what some steps took, as far as they say.
type Usage struct {
	Steps     int     `json:"steps"`
	Tokens    float64 `json:"tokens,omitzero"`
	Cost      float64 `json:"cost,omitzero"`
	LatencyMS float64 `json:"latency_ms,omitzero"`
}

// Add adds to the usage.
func (u *Usage) Add(more Usage) {
	*u = Usage{u.Steps + more.Steps, u.Tokens + more.Tokens, u.Cost + more.Cost, u.LatencyMS + more.LatencyMS}
}

func usageOf(s contract.ConversationStep) Usage {
	zero := new(float64)
	return Usage{1, *cmp.Or(s.Tokens, zero), *cmp.Or(s.Cost, zero), *cmp.Or(s.LatencyMS, zero)}
}

// Savings is what learned triage would have done with the messages whose resolver the
// conversation itself showed. The model that is asked has not seen that conversation.
type Savings struct {
	Messages int `json:"messages"`
	// Wrong went first to another agent than their resolver. Of them, it would have sent Prevented to the right one.
	Wrong     int `json:"wrong"`
	Prevented int `json:"prevented"`
	// Caused went to their resolver, and it would have sent them elsewhere.
	Caused int `json:"caused"`
	// Skipped are the handoffs that it would have made with no call of a model.
	Skipped Usage `json:"skipped"`
}

// folds is how many parts the conversations are split into. Each part is judged by a
// model that learned from all the others, so that no conversation confirms itself.
func (in *Input) folds() int {
	if in.Len() > 2000 { // half of so many teach enough
		return 2
	}
	return 4
}

// Work is how many times Run will report progress.
func (in *Input) Work() int { return in.Len() * in.folds() }

// Run audits the input. It calls progress from several goroutines.
func Run(ctx context.Context, in *Input, progress func()) (Result, error) {
	result := Result{Conversations: in.Len(), Traces: in.Traces, WrongTurns: []WrongTurn{}, Possible: []WrongTurn{}}
	var models sync.WaitGroup
	var mu sync.Mutex
	for fold := range in.folds() {
		models.Go(func() {
			j := judge{offers: map[string][]string{}}
			for _, judging := range []bool{false, true} {
				for i, s := range in.sessions {
					if (i%in.folds() == fold) != judging || ctx.Err() != nil {
						continue
					}
					if c := j.read(s.unpack()); judging {
						mu.Lock()
						j.report(c, i, &result)
						mu.Unlock()
					} else {
						j.learn(c)
					}
					progress()
				}
			}
		})
	}
	models.Wait()
	for _, turns := range [][]WrongTurn{result.WrongTurns, result.Possible} {
		slices.SortStableFunc(turns, func(a, b WrongTurn) int { return a.position - b.position })
	}
	return result, ctx.Err()
}

type judge struct {
	model triage.Model
	// offers has the agents that each sender is known to reach.
	offers map[string][]string
}

// reading has a conversation's steps in order, as they were given and as the reader takes them.
type reading struct {
	conversation.Reading
	session string
	given   []contract.ConversationStep
}

func (j *judge) read(c contract.Steps) reading {
	all, at := make([]conversation.Step, len(c.Steps)), int64(0)
	for i, s := range c.Steps {
		if at++; s.Time != "" && (i == 0 || s.Time != c.Steps[i-1].Time) {
			at = s.Time.Value().UnixNano()
		}
		all[i] = conversation.Step{
			ID: s.ID, Time: at, After: s.After, Parent: s.Parent, Gap: s.Gap, Type: s.Type, Agent: s.Agent, To: s.To,
			Name: s.Name, Error: s.Error, Specialists: s.Specialists, Text: s.Text, Question: s.Question,
		}
	}
	r, first := reading{session: c.Session}, ""
	var steps []conversation.Step
	for _, i := range conversation.Order(all) {
		s := all[i]
		if first = cmp.Or(first, s.Agent); s.Agent == first && s.To != "" && s.Specialists == nil {
			s.Specialists = c.Specialists
		}
		if s.Type == conversation.Call {
			s.Task = conversation.SketchOf(s.Text)
		}
		steps, r.given = append(steps, s), append(r.given, c.Steps[i])
	}
	// An opinion takes longer than a reading, and counts only where a job begins.
	for _, job := range conversation.Read(steps, nil).Jobs {
		if job.Message >= 0 && steps[job.Message].Opinion.Fit == nil {
			steps[job.Message].Opinion = j.model.Opinion(steps[job.Message].Text)
		}
	}
	r.Reading = conversation.Read(steps, nil)
	return r
}

func (j *judge) request(r reading, l conversation.Lesson) triage.Request {
	request := triage.Request{Features: triage.Extract(r.given[l.Message].Text), From: l.From, Turn: l.Turn}
	names := l.Specialists
	if len(names) == 0 {
		names = j.offers[l.From]
	}
	for _, name := range names {
		request.Specialists = append(request.Specialists, triage.Specialist{Name: name})
	}
	return request
}

func (j *judge) learn(r reading) {
	for _, l := range r.Lessons {
		if offer := j.offers[l.From]; len(offer) < contract.MaxAgents && !slices.Contains(offer, l.Resolver) {
			j.offers[l.From] = append(offer, l.Resolver)
		}
		request := j.request(r, l)
		request.Proposed = l.Proposed
		j.model.Learn(triage.Example{Request: request, Resolver: l.Resolver, Confirmed: l.Confirmed})
	}
}

func (j *judge) report(r reading, position int, into *Result) {
	for _, s := range r.given {
		if s.Type == conversation.User {
			into.Messages++
		}
	}
	for _, job := range r.Jobs {
		if job.WrongTurn == nil {
			continue
		}
		w := WrongTurn{
			Session: r.session, From: job.From, Agent: job.Agent, BetterAgent: job.WrongTurn.Better, Why: job.WrongTurn.Why,
			TraceID: r.given[job.Step].TraceID, position: position,
		}
		if job.Message >= 0 {
			w.Text = r.given[job.Message].Text
		}
		for _, at := range job.WrongTurn.Wasted {
			w.Wasted.Add(usageOf(r.given[at]))
		}
		if job.WrongTurn.Sure {
			into.WrongTurns = append(into.WrongTurns, w)
		} else {
			into.Possible = append(into.Possible, w)
		}
	}
	for _, l := range r.Lessons {
		if l.Confirmed { // or else it rests on the model's own opinion
			j.try(r, l, &into.Triage)
		}
	}
}

// try asks the model as an adapter would: alone, and then with the framework's proposal.
func (j *judge) try(r reading, l conversation.Lesson, into *Savings) {
	question, chosen := triage.Question{Request: j.request(r, l), Text: r.given[l.Message].Text}, l.Proposed
	answer := j.model.Decide(question)
	if answer.Sure && r.given[l.Step].Type == conversation.Handoff {
		into.Skipped.Add(usageOf(r.given[l.Step]))
	} else {
		question.Proposed = l.Proposed
		answer = j.model.Decide(question)
	}
	if into.Messages++; answer.Sure {
		chosen = answer.Agent
	}
	switch {
	case l.Proposed == l.Resolver && chosen != l.Resolver:
		into.Caused++
	case l.Proposed != l.Resolver && chosen == l.Resolver:
		into.Wrong, into.Prevented = into.Wrong+1, into.Prevented+1
	case l.Proposed != l.Resolver:
		into.Wrong++
	}
}
