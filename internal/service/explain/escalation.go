package explain

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"cadmas/internal/contract"
)

// Plan spells the order of attempts, each with its chance and cost.
func Plan(plan []contract.Step) string {
	steps := make([]string, len(plan))
	for i, step := range plan {
		steps[i] = fmt.Sprintf("%s (%.0f%%)", step.Agent, 100*step.Chance)
		if step.Cost != nil {
			steps[i] = fmt.Sprintf("%s (%.0f%%, at a cost of %.3g)", step.Agent, 100*step.Chance, *step.Cost)
		}
	}
	return strings.Join(steps, ", then ")
}

// escalation tells of the attempts before a decision and of those planned after it.
func escalation(d contract.Decision) (story []string) {
	if len(d.Failed) > 0 {
		story = append(story, fmt.Sprintf("Before this, %s had failed on the task, which is allowed %d attempts.", list(d.Failed), d.Attempts))
	}
	if len(d.Plan) > 1 {
		unsolved, cost := 1.0, 0.0
		for _, step := range d.Plan {
			cost += unsolved * *cmp.Or(step.Cost, new(math.NaN())) // one unknown cost makes the sum unknown
			unsolved *= 1 - step.Chance
		}
		text := fmt.Sprintf("The plan was %s, each if those before had failed. Together they had a chance of %.0f%%", Plan(d.Plan), 100*(1-unsolved))
		if cost > 0 {
			text += fmt.Sprintf(", for an expected cost of %.3g", cost)
		}
		story = append(story, text+".")
	}
	if d.Agent == nil && d.Fallback != "" {
		story = append(story, "The answer of "+d.Fallback+" should stand, since it is right most often.")
	}
	return story
}
