package query

import "testing"

func TestABurstHidesNoSurge(t *testing.T) {
	every := func(step, from, until int) (ages []int) {
		for age := from; age < until; age += step {
			ages = append(ages, age)
		}
		return ages
	}
	for name, c := range map[string]struct {
		ages             []int
		requests, unseen int
		want             Surge
	}{
		"one that began in a burst is new":    {every(20, 19, 400), 630, 629, Surge{Recent: 20, Requests: 419, EarlierRequests: 211}},
		"one that began long ago is not":      {every(20, 19, 400), 630, 0, Surge{}},
		"a steady one is none in a burst":     {every(20, 19, 2000), 2000, 1999, Surge{}},
		"two are too few":                     {[]int{300, 310}, 630, 629, Surge{}},
		"one that rose and fell again counts": {append(every(5, 300, 500), 600, 900), 1000, 999, Surge{Recent: 40, Requests: 500, Earlier: 2, EarlierRequests: 500}},
	} {
		if got, found := surge(c.ages, c.requests, c.unseen); got != c.want || found != (c.want != Surge{}) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
