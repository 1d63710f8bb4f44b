package triage

import "slices"

// follow learns from a message's terms whether it stays with the agent that spoke
// last. Each term has one weight for all agents, and one for each that it has followed.
type follow struct {
	linear
	// seen counts the follow-ups that it has learned.
	seen int
}

const (
	anyAgent = unknownAgent
	// minFollowUps is how many follow-ups a model must have learned before it acts on one.
	minFollowUps = 20
	// Until then, a text of up to shortText words counts as a follow-up for a pool.
	shortText        = 8
	maxFollowWeights = 150_000
)

// The signals that speak for a message's staying with the last agent.
const (
	constantSignal = iota
	// wordsSignal is the score of the terms after any agent, and agentWordsSignal after this one.
	wordsSignal
	agentWordsSignal
	// otherJobSignal is the log odds that, as a new request, it would be the likeliest other agent's.
	otherJobSignal
	// These are the similarities of the nearest requests of that agent, and of the last one.
	otherNearestSignal
	ownNearestSignal
	// ownJobSignal is the logarithm of how much likelier than chance it would be the last agent's.
	ownJobSignal
	askedSignal
	// lengthSignal is the logarithm of the number of words, over shortText.
	lengthSignal
)

var followPrior = prior{
	mean:     signals{1.5, 1.5, 1.5, -0.5, -2, 1, 0.3, 0.3, -0.5},
	variance: signals{2, 1, 1, 0.1, 4, 4, 0.1, 0.5, 0.5},
	drift:    signals{1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3},
}

// scores returns what a text's terms say for its staying with any agent, and with one in particular.
func (f *follow) scores(x vector, terms []term, last agentID) (common, own float64) {
	for i, weights := range f.weights.getAll(terms) {
		for _, e := range weights {
			switch e.Value.Agent {
			case anyAgent:
				common += mul(x[i].value, float64(e.Value.Mean))
			case last:
				own += mul(x[i].value, float64(e.Value.Mean))
			}
		}
	}
	return common, own
}

// signals returns those for staying and, all 0, for leaving. The probabilities
// in p are the specialists' if the text is a new request.
func (f *follow) signals(read reading, p []float64, last int, asked bool) []signals {
	s := signals{constantSignal: 1, lengthSignal: log(float64(max(countWords(read.terms), 1)) / shortText)}
	s[wordsSignal], s[agentWordsSignal] = f.scores(read.vector, read.terms, read.ids[last])
	s[ownNearestSignal], s[ownJobSignal] = float64(read.nearest[last][0]), log(mul(p[last], float64(len(p))))
	if other := bestBut(p, last); other >= 0 {
		s[otherJobSignal], s[otherNearestSignal] = log(p[other]/(1-p[other])), float64(read.nearest[other][0])
	}
	if asked {
		s[askedSignal] = 1
	}
	return []signals{s, {}}
}

func countWords(terms []term) int {
	n, _ := slices.BinarySearch(terms, groupTerm)
	return n
}

// stays returns the probability that a message stays with the last agent. It is each
// triage agent's own, since one that is asked only after a hand-back sees no follow-ups.
func (s *source) stays(all []signals) float64 {
	if s.FollowUps == nil {
		return new(followPrior.regression()).predict(all)[0]
	}
	return s.FollowUps.predict(all)[0]
}

// learnTurn learns whether a message stayed with the agent that spoke last, if one did.
func (m *Model) learnTurn(s *source, read reading, e Example, strength float64) {
	last := e.position(e.Turn.Agent)
	if last < 0 {
		return
	}
	if s.Turns++; s.FollowUps == nil {
		s.FollowUps = new(followPrior.regression())
	}
	all, outcome, sign := m.follow.signals(read, s.Alone.predict(read.signals), last, e.Turn.Asked), 1, -1.0
	if e.Turn.Agent == e.Resolver {
		outcome, sign = 0, 1
		m.follow.seen++
	}
	s.FollowUps.learn(&followPrior, all, outcome, strength)
	if m.follow.seen > 0 {
		m.follow.learn(read.vector, []agentID{anyAgent, read.ids[last]}, all[0][wordsSignal]+all[0][agentWordsSignal], sign, strength)
	}
}

// learn is AROW for two classes. It moves a score that is short of the margin towards its sign.
func (f *follow) learn(x vector, agents []agentID, score, sign, strength float64) {
	loss, variance := 1-mul(sign, score), regularization
	if loss <= 0 {
		return
	}
	for _, id := range agents {
		variance += f.variance(x, id)
	}
	for _, id := range agents {
		f.move(x, id, mul(sign*strength, loss)/variance, strength)
	}
	f.prune(maxFollowWeights)
}

// FollowsUp reports whether a text goes on with the task before it, whoever had that.
// A model that has learned few follow-ups goes by the text's length.
func (m *Model) FollowsUp(text string) bool {
	terms := Extract(text).terms()
	if m.follow.seen < minFollowUps || len(terms) == 0 {
		return countWords(terms) <= shortText
	}
	score, _ := m.follow.scores(m.index.vectorOf(terms, m.index.postings.getAll(terms)), terms, anyAgent)
	return score > 0
}
