package query

import (
	"fmt"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

// raisedCost is the ratio of costs at which an operator should know of it.
const raisedCost = 1.5

// Warnings returns what is amiss with how a namespace is used, with no time or namespace set.
func Warnings(state *fold.State) (alerts []contract.Alert) {
	if state.Trends.OnlyFailures() {
		alerts = append(alerts, contract.Alert{
			Kind:    contract.AlertOnlyFailures,
			Message: "Every outcome is a failure, so the agents cannot be told apart. Report successes too, or set silence_is_success.",
		})
	}
	if ratio := state.Rollout.CostRatio(); ratio >= raisedCost {
		alerts = append(alerts, contract.Alert{
			Kind:    contract.AlertCost,
			Message: fmt.Sprintf("Routed tasks cost %.1f times what the framework's own choices would. Set a budget or a success_value.", ratio),
		})
	}
	return alerts
}
