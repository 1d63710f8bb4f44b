package query

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
)

const (
	// recentRequests is how many requests count as recent.
	recentRequests = 200
	// A wrong turn is new once it was taken fewestNew times, and only recently.
	fewestNew = 3
	// It is rising if chance would make so many of them recent less often than this.
	riseChance = 0.001
	// unseenFor is more than the longest pause between two searches.
	unseenFor = 2 * time.Minute
)

// Surge is a wrong turn that is new or rising.
type Surge struct {
	From, Agent, BetterAgent string
	// Recent counts it in the latest Requests, and Earlier in the EarlierRequests before those.
	Recent, Requests, Earlier, EarlierRequests int
}

// Surges returns a namespace's wrong turns that are new or rising, or were so
// at a moment that the last search may have missed.
func (r *Reader) Surges(namespace string) ([]Surge, error) {
	jobs, _, partial, err := r.handoffs(contract.RouteQuery{Namespace: namespace})
	// Triage mends none of the control group's, so starting one would look like a surge.
	jobs = slices.DeleteFunc(jobs, func(j job.Job) bool { return j.Group == core.Control })
	// A wrong turn's age is the number of requests since.
	ages, requests, unseen := map[[3]string][]int{}, 0, 0
	for _, j := range jobs {
		if f := sure(j); f != nil {
			key := [3]string{j.From, j.Receiver(), f.BetterAgent}
			ages[key] = append(ages[key], requests)
		}
		if jobs[0].Time.Sub(j.Time) <= unseenFor {
			unseen = requests
		}
		if opensRequest(j) {
			requests++
		}
	}
	if partial { // what lies at the edge of the jobs read would look new
		unseen = min(unseen, requests/2)
	}
	var surges []Surge
	for key, taken := range ages {
		if s, found := surge(taken, requests, unseen); found {
			s.From, s.Agent, s.BetterAgent = key[0], key[1], key[2]
			surges = append(surges, s)
		}
	}
	return surges, err
}

// surge tests a wrong turn, given its ages in rising order, as things stand and as
// they stood each time it was taken in the unseen requests.
func surge(ages []int, requests, unseen int) (Surge, bool) {
	// A past moment needs earlier requests to be compared with.
	oldest := max(min(unseen, requests-recentRequests-1), 0)
	for _, age := range slices.Concat([]int{0}, ages) {
		then := min(age, oldest)
		window := min(then+recentRequests, requests)
		since, _ := slices.BinarySearch(ages, then)
		until, _ := slices.BinarySearch(ages, then+recentRequests)
		recent, earlier := until-since, len(ages)-until
		byChance := distuv.Binomial{N: float64(recent + earlier), P: recentRequests / float64(max(requests-then, recentRequests))}
		if recent >= fewestNew && (earlier == 0 || byChance.Survival(float64(recent-1)) < riseChance) {
			return Surge{Recent: until, Requests: window, Earlier: earlier, EarlierRequests: requests - window}, true
		}
		if age >= oldest {
			break
		}
	}
	return Surge{}, false
}
