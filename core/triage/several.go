package triage

import (
	"math"
	"unicode"
)

// severalOdds returns the log odds that a text holds a second request, for the runner-up.
// Such a text is long for its kind, and its start or its end speaks against the best
// agent, above all where that is a sentence. The coefficients are rounded from a
// logistic regression that tells requests of Banking77 and CLINC150 from pairs of them.
func (s *source) severalOdds(read reading, best int, letters []rune, credit []float64) float64 {
	anywhere, atStop := deficits(letters, credit)
	return 4.5*anywhere + 2*atStop + 2*s.Lengths.deviation(len(read.terms)) - 2.7*read.scores[best] - 3.3
}

// deficits returns how far below 0 the credit of a text's start or end falls, if the
// text is cut anywhere and if it is cut at a punctuation mark. Both are shares of all
// the negative credit, which is scattered in a request that two agents' jobs resemble.
func deficits(letters []rune, credit []float64) (anywhere, atStop float64) {
	const slack = 0.2 // so that a little negative credit is a small share
	total, against, before := 0.0, slack, 0.0
	for _, c := range credit {
		total, against = total+c, against+max(-c, 0)
	}
	for i, c := range credit {
		before += c
		deficit := max(-before, before-total) / against
		anywhere = max(anywhere, deficit)
		if unicode.Is(unicode.Terminal_Punctuation, letters[i]) {
			atStop = max(atStop, deficit)
		}
	}
	return anywhere, atStop
}

// lengths has the running mean and variance of the logarithm of the number of a request's terms.
type lengths struct {
	Count    int     `json:"count"`
	Mean     float64 `json:"mean"`
	Variance float64 `json:"variance"`
}

const (
	minLengths         = 10
	minLengthVariance  = 0.1
	maxLengthDeviation = 2.5
)

func (l *lengths) add(terms int) {
	l.Count = min(l.Count+1, accuracyWindow)
	x := log(float64(max(terms, 1)))
	d := x - l.Mean
	l.Mean += d / float64(l.Count)
	l.Variance += (mul(d, x-l.Mean) - l.Variance) / float64(l.Count)
}

// deviation returns by how many standard deviations a text is longer than the usual request.
func (l *lengths) deviation(terms int) float64 {
	if l.Count < minLengths {
		return 0
	}
	return min((log(float64(max(terms, 1)))-l.Mean)/math.Sqrt(max(l.Variance, minLengthVariance)), maxLengthDeviation)
}
