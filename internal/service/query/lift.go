package query

import (
	"cmp"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/fold"
)

// Compare sets a namespace's routed group against its control group. Without a
// success value it takes that of the latest decisions.
func (r *Reader) Compare(namespace string, successValue *float64) contract.Lift {
	var (
		l        core.Lift
		controls contract.Namespace
	)
	r.ledger.View(namespace, func(state *fold.State) {
		controls, successValue = r.controls(state), cmp.Or(successValue, new(state.Rollout.SuccessValue))
		l = cmp.Or(state.Rollout.Experiment, &core.Experiment{}).Lift(*successValue)
	})
	answer := contract.Lift{
		Namespace: namespace, Share: *controls.Share, SuccessValue: *successValue, Since: l.Since, Until: l.Until,
		Routed: contract.Group(l.Routed), Control: contract.Group(l.Control),
		Success: l.Success, HumanSuccess: l.HumanSuccess, Net: l.Net, WrongTurns: l.WrongTurns, Cost: l.Cost, Tokens: l.Tokens, LatencyMS: l.LatencyMS,
		Verdict: l.Conclusion,
	}
	switch {
	case controls.HasControlGroup():
		answer.SessionsNeeded, answer.Summary = l.SessionsNeeded, explain.Lift(l)
	case l.Since.IsZero():
		answer.Summary = "There are no two groups to compare; go live, and set a share between 0 and 1."
	default:
		answer.Ended, answer.Summary = true, explain.EndedLift(l)
	}
	if l.UnevenReporting {
		answer.Warnings = []string{"The groups report outcomes at different rates, so their scored sessions may not be alike."}
	}
	return answer
}
