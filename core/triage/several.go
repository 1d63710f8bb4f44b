package triage

const (
	minDeficit        = 0.3
	minPartConfidence = 0.9
	minPartWords      = 3
)

// otherRequest looks for a second request at the start or the end of a text, given
// each letter's credit for the best agent. If it finds one, it returns the
// probability that this part is each specialist's job.
func (m *Model) otherRequest(s *source, specialists []Specialist, letters []rune, credit []float64, best int) []float64 {
	part, deficit := weakestEnd(letters, credit)
	if deficit < minDeficit {
		return nil
	}
	read := m.read(Request{Features: Extract(string(letters[part.start:part.end])), Specialists: specialists})
	p := s.Alone.predict(read.signals)
	if other := bestBut(p, best); p[other] < minPartConfidence || read.familiarity(other) < minFamiliarity*s.Familiarity {
		return nil
	}
	return p
}

// weakestEnd returns the start or the end of a text that has the least credit, and how far below 0 that is.
func weakestEnd(letters []rune, credit []float64) (part span, deficit float64) {
	words, _ := split(letters)
	total, before, at := 0.0, 0.0, 0
	for _, c := range credit {
		total += c
	}
	for i := minPartWords; i <= len(words)-minPartWords; i++ {
		for ; at < words[i].start; at++ {
			before += credit[at]
		}
		if -before > deficit {
			part, deficit = span{0, at}, -before
		}
		if before-total > deficit {
			part, deficit = span{at, len(letters)}, before-total
		}
	}
	return part, deficit
}
