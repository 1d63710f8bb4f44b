package explain

import (
	"fmt"

	"cadmas/internal/contract"
)

func result(o contract.Report) string {
	switch {
	case o.Status == contract.Unavailable:
		return o.Agent + " was unavailable, which says nothing of its competence."
	case o.Status == contract.Cancelled:
		return "The task was cancelled, and nothing was learned."
	case o.Status == contract.Declined:
		return o.Agent + " handed the task back."
	case o.Score == nil:
		return "An outcome without a score was reported."
	case *o.Score == 1:
		return o.Agent + " succeeded."
	case *o.Score == 0:
		return o.Agent + " failed."
	}
	return fmt.Sprintf("%s scored %.2f.", o.Agent, *o.Score)
}

// finding returns the sentences that follow the result, each after a space.
func finding(o contract.Report) string {
	if o.Retracted {
		return " That outcome has been retracted."
	}
	var text string
	switch o.Verdict {
	case contract.VerdictMisdelegation:
		text = misdelegation(o.Finding)
	case contract.VerdictExploration:
		text = " That is the price of exploring, and no misdelegation."
	case contract.VerdictSaving:
		text = " The cheaper agent was chosen on purpose, so this is no misdelegation."
	case contract.VerdictHard:
		text = " Tasks like this are hard for every eligible agent."
	case contract.VerdictFailure:
		text = " The evidence so far shows no agent that was clearly likelier to succeed."
	}
	if o.Score != nil && !o.Learned {
		text += " Learning was off, so no belief changed."
	}
	return text
}

func misdelegation(f contract.Finding) string {
	text := " This was a misdelegation"
	if f.Hindsight {
		text = " In hindsight this was a misdelegation"
	}
	if f.BetterAgent != "" {
		text += fmt.Sprintf(": %s was clearly likelier to succeed (%.0f%% sure)", f.BetterAgent, 100*f.Probability)
	}
	return text + "." + map[contract.Cause]string{
		contract.CauseFramework: " The framework made the choice.",
		contract.CauseMargin:    " The margin kept the task with its holder.",
		contract.CauseStale:     " The policy chose on a belief that lagged behind that evidence.",
		contract.CauseFallback:  " The sidecar chose on a guessed tag.",
	}[f.Cause]
}
