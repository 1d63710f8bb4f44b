package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"
)

// agent is a simulated agent, or Count alike.
type agent struct {
	Success rates    `yaml:"success"`
	Changes []change `yaml:"changes"`
	Wave    *wave    `yaml:"wave"`
	Count   *int     `yaml:"count"`
	// Spread moves each rate by a uniform draw, once for each seed.
	Spread     float64        `yaml:"spread"`
	Cost       *float64       `yaml:"cost"`
	Confidence *float64       `yaml:"confidence"`
	Generalist bool           `yaml:"generalist"`
	Warmup     map[string]int `yaml:"warmup"`
}

// change moves the rates to Success, starting at task At and taking Over tasks.
type change struct {
	At      int   `yaml:"at"`
	Over    int   `yaml:"over"`
	Success rates `yaml:"success"`
}

type wave struct {
	Amplitude float64 `yaml:"amplitude"`
	Period    float64 `yaml:"period"`
}

// rates is a chance of success: one for all contexts, or one for each.
type rates struct {
	all  *float64
	each map[string]float64
}

func (r *rates) UnmarshalYAML(node *yaml.Node) error {
	if node.Decode(&r.all) == nil {
		return nil
	}
	if r.all = nil; node.Decode(&r.each) == nil {
		return nil
	}
	return fmt.Errorf("line %d: success must be a number without quotes, such as 0.8, or one for each context, such as {easy: 0.9, hard: 0.3}", node.Line)
}

func (r rates) in(context string) (float64, bool) {
	if r.all != nil {
		return *r.all, true
	}
	rate, ok := r.each[context]
	return rate, ok
}

// rate is the chance of success at a task, counted from 0, before any spread or noise.
func (a agent) rate(context string, task int) float64 {
	rate, _ := a.Success.in(context)
	for _, c := range a.Changes {
		if target, ok := c.Success.in(context); ok && task >= c.At+c.Over {
			rate = target
		} else if ok && task > c.At {
			rate += (target - rate) * float64(task-c.At) / float64(c.Over)
		}
	}
	if a.Wave != nil {
		rate += a.Wave.Amplitude * math.Sin(2*math.Pi*float64(task)/a.Wave.Period)
	}
	return rate
}

func (a agent) copies() int {
	if a.Count == nil {
		return 1
	}
	return *a.Count
}

func (a agent) validate(contexts []string) error {
	for _, context := range contexts {
		if _, ok := a.Success.in(context); !ok {
			return fmt.Errorf("success gives no rate for the context %q; give one for each context, or one number for all", context)
		}
	}
	problems := []error{a.Success.validate(contexts), fraction("spread", a.Spread), warmup(a.Warmup, contexts), within("count", a.copies(), 0, maxAgents)}
	for i, c := range a.Changes {
		if c.At < 0 || c.Over < 0 || i > 0 && c.At < a.Changes[i-1].At || c.Success.all == nil && c.Success.each == nil {
			return errors.New("each change needs success, with at and over of 0 or more; list changes in order of at")
		}
		problems = append(problems, c.Success.validate(contexts))
	}
	if a.Wave != nil {
		if !(a.Wave.Period >= 1) {
			return errors.New("wave needs a period of 1 task or more")
		}
		problems = append(problems, fraction("amplitude", a.Wave.Amplitude))
	}
	if a.Confidence != nil {
		problems = append(problems, fraction("confidence", *a.Confidence))
	}
	if a.Cost != nil && !(*a.Cost >= 0 && *a.Cost < math.MaxFloat32) {
		return fmt.Errorf("cost is %v; use a number of 0 or more", *a.Cost)
	}
	return cmp.Or(problems...)
}

func (r rates) validate(contexts []string) error {
	if r.all != nil {
		return fraction("success", *r.all)
	}
	for _, context := range keys(r.each) {
		if err := cmp.Or(known("success", contexts, context), fraction("success", r.each[context])); err != nil {
			return err
		}
	}
	return nil
}
