package triage

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Question asks whose job a request is.
type Question struct {
	Request
	// Text is that of the features. Without it, the answer names no words, and
	// does not notice two requests in one message.
	Text string
	// MinConfidence is the confidence at which the model acts. At 0, it acts
	// where it is likelier to be right than the triage has been.
	MinConfidence float64
}

// Answer is a model's opinion. Unless it is sure, the request goes to the
// proposal or, if there is none, to the framework's own triage.
type Answer struct {
	// Agent is the likeliest resolver. It is empty if there is nothing to go by.
	Agent string
	// Confidence is the probability that Agent is the resolver, given that one
	// of the specialists is.
	Confidence float64
	// Sure says that Confidence reaches Threshold, that the text resembles
	// several that Agent resolved, and that no specialist that matters is new. If
	// there is a proposal, it also says that Agent is another.
	Sure      bool
	Threshold float64
	// FollowUp says that Agent spoke last, and that the message goes on with its job.
	FollowUp bool
	// Several says that the text may also hold a request for another agent. Such an answer is never sure.
	Several bool
	// Words are those that spoke most for Agent over the runner-up, strongest first.
	Words []string
}

const (
	// minSkip is the least confidence that saves a call by default, however poor the
	// triage: below it, the two together do much better than either.
	minSkip = 0.8
	// By default a proposal is overruled by an agent that is overruleOdds times as
	// likely, once the proposal and the triage's record have been weighed.
	overruleOdds = 1.2
	// A message stays with the last agent unasked from a probability of minFollowUp,
	// and leaves it unasked up to one of maxFollowUp. A triage that sees the whole
	// conversation seldom mistakes a follow-up, so both are strict.
	minFollowUp, maxFollowUp = 0.98, 0.05
	// From these log odds of a second request, a proposal of its agent is not overruled.
	severalOverProposal = 3
	// minFamiliarity is the part of the usual familiarity below which a request
	// may well be nobody's job.
	minFamiliarity = 0.25
	// Some specialist gets a request that has a proposal in any case, so less will do.
	minFamiliarityToOverrule = 0.05
	// A specialist is new until it has resolved newResolved requests, or has been
	// on offer for newOffered.
	newResolved = 5
	newOffered  = 200
)

// Decide answers a question. A proposal that is not on offer is never overruled.
func (m *Model) Decide(q Question) Answer {
	proposed := q.position(q.Proposed)
	if len(q.Specialists) == 0 || len(q.Features.Terms) == 0 || (q.Proposed != "" && proposed < 0) {
		return Answer{}
	}
	s, read := m.source(q.From), m.read(q.Request)
	p := s.Alone.predict(read.signals)
	last, stays := q.position(q.Turn.Agent), 0.0
	if last >= 0 {
		stays = s.stays(m.follow.signals(read, p, last, q.Turn.Asked))
	}
	if stays >= 0.5 {
		a := Answer{Agent: q.Turn.Agent, Confidence: stays, Threshold: max(q.MinConfidence, minFollowUp), FollowUp: true}
		a.Sure = stays >= a.Threshold && last != proposed && m.follow.seen >= minFollowUps
		return a
	}
	a := m.decideRequest(q, s, read, p)
	// A message that may be a follow-up leaves its agent only on the triage's word.
	mayStay := last >= 0 && (stays > maxFollowUp || s.Turns < minFollowUps)
	a.Sure = a.Sure && (!mayStay || (proposed >= 0 && proposed != last))
	return a
}

// decideRequest answers for a new request, given each specialist's probability without a proposal.
func (m *Model) decideRequest(q Question, s *source, read reading, p []float64) Answer {
	proposed := q.position(q.Proposed)
	if proposed >= 0 {
		m.advise(read, proposed)
		p = s.Advised.predict(read.signals)
	}
	best := bestBut(p, -1)
	a := Answer{Agent: q.Specialists[best].Name, Confidence: p[best]}
	if proposed < 0 {
		a.Threshold = cmp.Or(q.MinConfidence, max(minSkip, s.accuracy()))
		a.Sure = !slices.ContainsFunc(read.ids, m.isNew) && read.familiarity(best) > minFamiliarity*s.Familiarity
	} else {
		a.Threshold = cmp.Or(q.MinConfidence, min(overruleOdds*p[proposed], 1))
		a.Sure = best != proposed && !m.isNew(read.ids[proposed]) && read.familiarity(best) > minFamiliarityToOverrule*s.Familiarity
	}
	if second := bestBut(p, best); q.Text != "" && second >= 0 {
		letters := normalize(q.Text)
		credit := read.credit(letters, read.ids[best], read.ids[second])
		a.Words = words(letters, credit)
		odds := s.severalOdds(read, best, letters, credit)
		a.Several = (proposed < 0 && odds > 0) || (proposed == second && odds > severalOverProposal)
	}
	a.Sure = a.Sure && a.Confidence >= a.Threshold && !a.Several
	return a
}

// auditEvery is how many sure answers there are to each one that is audited.
const auditEvery = 50

// Audited reports whether a request is one of the few that are left to the
// framework's triage even if the model is sure. They keep the triage's record
// current, and bring confirmed examples where the model is sure and wrong.
//
// The key must be the same when the request is asked about again with a
// proposal, and must differ between requests with the same text.
func Audited(key string) bool {
	sum := sha256.Sum256([]byte(key))
	return binary.BigEndian.Uint64(sum[:])%auditEvery == 0
}
