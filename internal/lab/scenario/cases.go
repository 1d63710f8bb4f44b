package scenario

import (
	"cmp"

	"cadmas/internal/lab/episode"
	"cadmas/internal/service"
)

// Overrides replace what a scenario says, where they are set.
type Overrides struct {
	Policies []string
	Seeds    int
	From     string
}

// Cases returns a case for each world. Without a list of policies, all play.
func (s Scenario) Cases(settings service.Settings, o Overrides) ([]episode.Case, error) {
	var cases []episode.Case
	for _, w := range s.Worlds {
		w.Seeds, w.From, w.Policies = cmp.Or(o.Seeds, w.Seeds), cmp.Or(o.From, w.From), listOr(o.Policies, w.Policies)
		if len(w.Policies) == 0 {
			w.Policies = []string{episode.AllPolicies}
		}
		contenders, err := episode.Policies(settings, w.Policies)
		if err := cmp.Or(err, w.validate()); err != nil {
			return nil, err
		}
		cases = append(cases, episode.Case{
			Name: w.Name, About: w.About, Episode: w.Episode, Seeds: w.Seeds,
			Contenders: contenders, Published: w.Published, Measure: w.Measure,
		})
	}
	return cases, nil
}
