package episode

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/spelling"
)

// Contender is one way of routing in a comparison.
type Contender struct {
	Name string
	// Start returns a router that has learned nothing, and a function to call after its episode.
	Start func(seed uint64) (Router, func(), error)
	// Batch and Cautious are those of its [Player].
	Batch    int
	Cautious bool
}

// AllPolicies stands for every policy, the configured one first.
const AllPolicies = "all"

// Policies returns a contender for each of specs, which name a policy and may
// change its settings, as in cadmas:gamma=0.1:beliefs=local. Without any, it is
// the configured policy. Each episode gets a service of its own, in memory.
func Policies(base service.Settings, specs []string) ([]Contender, error) {
	if at := slices.Index(specs, AllPolicies); at >= 0 {
		specs = slices.Concat(specs[:at], []string{base.Policy}, core.Policies(), specs[at+1:])
	} else if len(specs) == 0 {
		specs = []string{base.Policy}
	}
	var all []Contender
	for i, spec := range specs {
		if slices.Contains(specs[:i], spec) {
			continue
		}
		c, err := policy(base, spec)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", spec, err)
		}
		all = append(all, c)
	}
	return all, nil
}

func policy(settings service.Settings, spec string) (Contender, error) {
	c, explore, budget := Contender{Name: strings.TrimSpace(spec)}, true, 0.0
	options := map[string]any{
		"gamma": &settings.Learning.Gamma, "delta": &settings.Learning.Delta, "kappa": &settings.Learning.Kappa,
		"beliefs":       &settings.Learning.Beliefs,
		"success_value": &settings.SuccessValue, "mode": &settings.Mode, "explore": &explore, "batch": &c.Batch, "budget": &budget,
	}
	parts := strings.Split(strings.ToLower(c.Name), ":")
	for _, option := range parts[1:] {
		key, value, _ := strings.Cut(option, "=")
		target, ok := options[strings.TrimSpace(key)]
		if !ok {
			names := slices.Sorted(maps.Keys(options))
			return c, fmt.Errorf("policy: there is no option %q; %s", key, spelling.Hint(key, names, "use one of "+strings.Join(names, ", ")))
		}
		if strings.TrimSpace(value) == "" || yaml.Unmarshal([]byte(value), target) != nil || c.Batch < 0 || !(budget >= 0) {
			return c, fmt.Errorf("policy: %s cannot be %q; write options as in adaptive:success_value=0.05:explore=false", key, value)
		}
	}
	settings.Policy, settings.StoreText, settings.TraceText, c.Cautious = parts[0], false, false, !explore
	c.Start = func(seed uint64) (Router, func(), error) {
		router, err := service.InMemory(settings, service.Options{Seed: Stream(seed, "router").Uint64()})
		if err == nil && budget > 0 {
			_, err = router.PutNamespace(context.Background(), namespaceOf(seed), contract.Namespace{Budget: &contract.Budget{PerTask: budget}})
		}
		return router, func() {}, err
	}
	return c, settings.Validate()
}
