package report

import (
	"math"
	"slices"

	"cadmas/internal/lab/episode"
)

// Overall sets the first policy's regret against the others', over all cases.
type Overall struct {
	Policies []Total `json:"policies"`
	// Worst is the first policy's highest ratio to any other policy in any case.
	Worst *Worst `json:"worst,omitempty"`
}

// Total is one policy's regret over all cases. A ratio is the first policy's
// regret over this one's, and is missing where a regret is not above zero.
type Total struct {
	Name           string    `json:"name"`
	Regret         *Estimate `json:"summed_regret"`
	Ratio          *Estimate `json:"ratio_of_sums,omitempty"`
	GeometricRatio *Estimate `json:"geometric_mean_ratio,omitempty"`
}

// Worst is where the first policy did worst against another.
type Worst struct {
	Case   string   `json:"case"`
	Policy string   `json:"policy"`
	Ratio  Estimate `json:"ratio"`
}

func overallOf(cases []Case) *Overall {
	differs := func(c Case) bool {
		return c.Measure != episode.Regret || !slices.EqualFunc(c.Policies, cases[0].Policies, func(a, b Row) bool { return a.Name == b.Name })
	}
	if len(cases) < 2 || slices.ContainsFunc(cases, differs) {
		return nil
	}
	var (
		overall Overall
		first   bootstrap
	)
	for i, policy := range cases[0].Policies {
		sum, product := make(bootstrap, 1+resamples), slices.Repeat(bootstrap{1}, 1+resamples)
		for _, c := range cases {
			regret := c.Policies[i].means[episode.Regret]
			ratio := c.Policies[0].means[episode.Regret].with(regret, over)
			sum = sum.with(regret, plus)
			product = product.with(ratio, func(x, y float64) float64 { return x * math.Pow(y, 1/float64(len(cases))) })
			if i > 0 && len(ratio) > 0 && ratio[0] > 0 && (overall.Worst == nil || ratio[0] > overall.Worst.Ratio.Mean) {
				overall.Worst = &Worst{c.Name, policy.Name, *ratio.estimate()}
			}
		}
		total := Total{Name: policy.Name, Regret: sum.estimate()}
		if i == 0 {
			first = sum
		} else {
			total.Ratio, total.GeometricRatio = first.with(sum, over).estimate(), product.estimate()
		}
		overall.Policies = append(overall.Policies, total)
	}
	return &overall
}
