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
func (r *Reader) Compare(namespace string, successValue *float64) (answer contract.Lift) {
	var lift core.Lift
	r.ledger.View(namespace, func(state *fold.State) {
		answer = contract.Lift{
			Namespace: namespace, Share: *r.controls(state).Share, SuccessValue: *cmp.Or(successValue, &state.Rollout.SuccessValue),
		}
		lift = cmp.Or(state.Rollout.Experiment, &core.Experiment{}).Lift(answer.SuccessValue)
		if state.Brake.GuardReason != "" {
			answer.Warnings = append(answer.Warnings, "The guard has put the namespace in shadow mode, so these figures no longer grow.")
		}
	})
	answer.Since, answer.Until, answer.Routed, answer.Control = lift.Since, lift.Until, contract.Group(lift.Routed), contract.Group(lift.Control)
	answer.Success, answer.HumanSuccess, answer.Net = intervalOf(lift.Success), intervalOf(lift.HumanSuccess), intervalOf(lift.Net)
	answer.Cost, answer.LatencyMS, answer.WrongTurns = intervalOf(lift.Cost), intervalOf(lift.LatencyMS), intervalOf(lift.WrongTurns)
	answer.Verdict, answer.SessionsNeeded, answer.Summary = lift.Verdict, lift.SessionsNeeded, explain.Lift(lift)
	if lift.UnevenReporting {
		answer.Warnings = append(answer.Warnings, "The groups report outcomes at different rates, so their scored sessions may not be alike.")
	}
	if split := answer.Share > 0 && answer.Share < 1; !split && lift.Verdict == core.LiftUndecided {
		answer.SessionsNeeded, answer.Summary = 0, "There are no two groups to compare; set a share between 0 and 1."
	}
	return answer
}

func intervalOf(i *core.Interval) *contract.Interval { return (*contract.Interval)(i) }
