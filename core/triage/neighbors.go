package triage

import (
	"cmp"
	"math"
	"slices"
)

// index holds the most recent requests, searchable by their terms.
type index struct {
	// first is the number of the oldest request. The numbers wrap around.
	first    uint16
	requests []request
	postings table[posting]
}

type request struct {
	Resolver agentID `json:"resolver"`
	// Overruled is the triage's proposal if that was wrong, and else unknownAgent.
	Overruled   agentID `json:"overruled"`
	Unconfirmed bool    `json:"unconfirmed,omitempty"`
	// Doubts counts the later, similar requests that another agent resolved.
	Doubts    uint8  `json:"doubts,omitempty"`
	Embedding []byte `json:"embedding,omitempty"`
	Session   uint64 `json:"session,omitempty"`
}

// posting is a term's value in one request, in steps of 1/postingUnit.
type posting struct{ Request, Value uint16 }

const (
	postingUnit = math.MaxUint16
	maxRequests = 4096
	maxPostings = 500_000
	// A term with more postings than commonTerm is too slow to search, and says little.
	commonTerm = 250

	// Two requests are of the same kind from a similarity of minSameKind, and of
	// sameKindShare of that of the most similar.
	minSameKind   = 0.15
	sameKindShare = 0.7
	// Two requests are copies from a similarity of minCopy. Beyond maxCopies, they are not kept.
	minCopy   = 0.8
	maxCopies = 5
	// A request is disputed once it has disputedDoubts.
	disputedDoubts = 2
	// unconfirmedSimilarity is what remains of an unconfirmed request's similarity.
	unconfirmedSimilarity = 0.9
)

// vector is a text's terms in ascending order, with values of length 1 in all.
type vector []component

type component struct {
	term  term
	value float64
}

// familyShare is each family's part of a vector's squared length.
var familyShare = [families]float64{0.2, 0.4, 0.4}

// vectorOf weighs each term by the root of its inverse document frequency. Terms
// that were never seen weigh most, so that a strange text scores low for everyone.
func (n *index) vectorOf(terms []term, postings [][]entry[posting]) vector {
	x := make(vector, len(terms))
	var sums [families]float64
	all := log(float64(len(n.requests) + 2))
	for i, t := range terms {
		x[i] = component{t, all}
		if len(postings[i]) > 0 {
			x[i].value = max(all-log(float64(len(postings[i])+1)), 0.01)
		}
		sums[t.family()] += x[i].value
	}
	for i, c := range x {
		x[i].value = math.Sqrt(c.value * familyShare[c.term.family()] / sums[c.term.family()])
	}
	return x
}

// similarities returns the cosine of x with each request.
func (n *index) similarities(x vector, postings [][]entry[posting]) []float32 {
	similar := make([]float32, len(n.requests))
	for i, c := range x {
		if len(postings[i]) > commonTerm {
			continue
		}
		value := float32(c.value / postingUnit)
		for _, p := range postings[i] {
			similar[p.Value.Request-n.first] += float32(value * float32(p.Value.Value))
		}
	}
	return similar
}

// agreements is similarities for an embedding, and nil without one.
func (n *index) agreements(embedding []byte) []float32 {
	if len(embedding) == 0 {
		return nil
	}
	similar := make([]float32, len(n.requests))
	for i, r := range n.requests {
		similar[i] = float32(agreement(embedding, r.Embedding))
	}
	return similar
}

// nearest is the similarities of an agent's three most similar requests, in
// descending order.
type nearest [3]float32

// doubt is what remains of a request's similarity after some number of doubts.
var doubt = [...]float32{1, 0.8, 0.6, 0.4, 0.2, 0}

// nearest looks among the requests that pass a filter, or all if it is nil.
func (n *index) nearest(similar []float32, o offer, filter func(*request) bool) []nearest {
	all := make([]nearest, len(o.ids))
	for i, s := range similar {
		r := &n.requests[i]
		at := o.position[r.Resolver]
		if at < 0 || s <= all[at][2] || (filter != nil && !filter(r)) {
			continue
		}
		s *= doubt[r.Doubts]
		if r.Unconfirmed {
			s *= unconfirmedSimilarity
		}
		top := &all[at]
		*top = nearest{max(top[0], s), max(top[1], min(top[0], s)), max(top[2], min(top[1], s))}
	}
	return all
}

// nearLimit is the similarity from which a request is taken to be of the same kind.
func nearLimit(similar []float32) float32 {
	limit := float32(minSameKind)
	for _, s := range similar {
		limit = max(limit, sameKindShare*s)
	}
	return limit
}

// disputed reports whether one of an agent's requests of the same kind is.
func (n *index) disputed(similar []float32, agent agentID) bool {
	near := nearLimit(similar)
	for i, s := range similar {
		if r := &n.requests[i]; s >= near && r.Resolver == agent && r.Doubts >= disputedDoubts {
			return true
		}
	}
	return false
}

// repeated reports whether an agent has all the copies of a request that are kept.
func (n *index) repeated(similar []float32, agent agentID) bool {
	copies := 0
	for i, s := range similar {
		if s >= minCopy && n.requests[i].Resolver == agent {
			copies++
		}
	}
	return copies >= maxCopies
}

// review doubts the nearest requests that another of the agents on offer
// resolved, and clears those that agree. This is how a wrong label fades, and how
// a kind of request moves to another agent.
func (n *index) review(similar []float32, o offer, resolver agentID) {
	near := nearLimit(similar)
	for i, s := range similar {
		switch r := &n.requests[i]; {
		case s < near || o.position[r.Resolver] < 0:
		case r.Resolver != resolver:
			r.Doubts = min(r.Doubts+1, uint8(len(doubt)-1))
		case r.Doubts > 0:
			r.Doubts--
		}
	}
}

// add forgets the oldest eighth of the requests whenever the index is full.
func (n *index) add(x vector, r request) {
	number := n.first + uint16(len(n.requests))
	for _, c := range x {
		n.postings.insert(c.term, posting{number, uint16(c.value * postingUnit)})
	}
	n.requests = append(n.requests, r)
	for len(n.requests) > maxRequests || n.postings.len > maxPostings {
		old := uint16(len(n.requests)/8 + 1)
		n.postings.deleteFunc(func(e entry[posting]) bool { return e.Value.Request-n.first < old })
		n.requests, n.first = slices.Delete(n.requests, 0, int(old)), n.first+old
	}
}

// erase empties the requests that pass a test, and returns their terms. They keep
// their places, which number them.
func (n *index) erase(drop func(*request) bool) (terms map[term]bool, found bool) {
	if !slices.ContainsFunc(n.requests, func(r request) bool { return drop(&r) }) {
		return nil, false
	}
	terms = map[term]bool{}
	n.postings.deleteFunc(func(e entry[posting]) bool {
		dropped := drop(&n.requests[e.Value.Request-n.first])
		if dropped {
			terms[e.Term] = true
		}
		return dropped
	})
	for i := range n.requests {
		if r := &n.requests[i]; drop(r) {
			*r = request{Resolver: r.Resolver, Overruled: unknownAgent}
		}
	}
	return terms, true
}

// find returns a term's place in the vector.
func (x vector) find(t term) (at int, found bool) {
	return slices.BinarySearchFunc(x, t, func(c component, t term) int { return cmp.Compare(c.term, t) })
}

// overlaps returns the cosine of a text's words and letter groups with those of
// each specialist's description.
func (x vector) overlaps(descriptions []Features) []float64 {
	// Of the few terms that share a slot, only the first counts.
	var slots [4096]uint16
	for i, c := range slices.Backward(x) {
		slots[int(c.term)%len(slots)] = uint16(i)
	}
	overlaps := make([]float64, len(descriptions))
	for k, d := range descriptions {
		n := 0
		for ; len(x) > 0 && n < d.len() && d.term(n) < pairTerm; n++ {
			t := d.term(n)
			if c := x[slots[int(t)%len(slots)]]; c.term == t {
				overlaps[k] += c.value
			}
		}
		overlaps[k] /= math.Sqrt(float64(max(n, 1)))
	}
	return overlaps
}
