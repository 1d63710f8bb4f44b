package query

import (
	"gonum.org/v1/gonum/stat/distuv"

	"cadmas/internal/contract"
)

const (
	// recentRequests is how many requests count as recent.
	recentRequests = 200
	// A wrong turn is new once it was taken fewestNew times, and only recently.
	fewestNew = 3
	// It is rising if chance would make so many of them recent less often than this.
	riseChance = 0.001
)

// Surge is a wrong turn that is new or rising.
type Surge struct {
	From, Agent, BetterAgent string
	// Recent counts it in the latest Requests, and Earlier in the EarlierRequests before those.
	Recent, Requests, Earlier, EarlierRequests int
}

// Surges returns a namespace's wrong turns that are new or rising.
func (r *Reader) Surges(namespace string) (surges []Surge, err error) {
	jobs, _, _, err := r.handoffs(contract.RouteQuery{Namespace: namespace})
	counts, requests := map[[3]string]Surge{}, 0
	for _, j := range jobs {
		if f := sure(j); f != nil {
			key := [3]string{j.From, j.Receiver(), f.BetterAgent}
			s := counts[key]
			if requests < recentRequests {
				s.Recent++
			} else {
				s.Earlier++
			}
			counts[key] = s
		}
		if opensRequest(j) {
			requests++
		}
	}
	for key, s := range counts {
		s.From, s.Agent, s.BetterAgent = key[0], key[1], key[2]
		s.Requests, s.EarlierRequests = min(requests, recentRequests), max(requests-recentRequests, 0)
		byChance := distuv.Binomial{N: float64(s.Recent + s.Earlier), P: recentRequests / float64(max(requests, recentRequests))}
		if s.Recent >= fewestNew && (s.Earlier == 0 || byChance.Survival(float64(s.Recent-1)) < riseChance) {
			surges = append(surges, s)
		}
	}
	return surges, err
}
