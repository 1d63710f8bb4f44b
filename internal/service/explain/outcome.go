package explain

import (
	"fmt"
	"strings"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
)

// grounds says why a wrong turn was found.
var grounds = map[conversation.Why]string{
	"no_work":             "AGENT passed the request on without working on it.",
	"repeated_call":       "AGENT was called, and another agent then got nearly the same task.",
	"repeated_message":    "AGENT answered, and the user asked again and was served by another agent.",
	"misfit":              "AGENT soon gave the request up, and earlier requests show that it is another agent's job.",
	"shared_message":      "Another agent went on with the message after AGENT, but it may have held two requests.",
	"short_job":           "AGENT answered once and the next message went elsewhere, which may have been a new topic.",
	"unresolved":          "AGENT passed the request on, and nobody has resolved it.",
	conversation.Reviewed: "A person has said that this was not the job of AGENT.",
}

// result says what an outcome was. Reviewed says that a person has reviewed its decision.
func result(o contract.Report, reviewed bool) string {
	switch {
	case o.Status == contract.Unavailable:
		return o.Agent + " was unavailable, which says nothing of its competence."
	case o.Status == contract.Cancelled:
		return "The task was cancelled, and nothing was learned."
	case o.Status == contract.Declined:
		return o.Agent + " handed the task back."
	case o.Why == conversation.Reviewed && !reviewed:
		return "An outcome named another agent in the place of " + o.Agent + "."
	case o.Why != "":
		return strings.ReplaceAll(grounds[o.Why], "AGENT", o.Agent)
	case o.Status == contract.Passed:
		return o.Agent + " passed the request on without working on it."
	case o.Source == contract.FromSilence:
		return "Nobody complained, so this counts as a success for " + o.Agent + "."
	case o.Score == nil:
		return "An outcome without a score was reported."
	case *o.Score == 1:
		return o.Agent + " succeeded."
	case *o.Score == 0:
		return o.Agent + " failed."
	}
	return fmt.Sprintf("%s scored %.4g.", o.Agent, *o.Score)
}

// finding returns the sentences that follow the result, each after a space.
func finding(o contract.Report) string {
	if o.Retracted {
		return " That outcome has been retracted."
	}
	if o.Replaced {
		return " That verdict was replaced by one from a higher source."
	}
	var text string
	switch o.Verdict {
	case contract.VerdictMisdelegation:
		text = misdelegation(o.Finding)
	case contract.VerdictPossible:
		text = " This may have been a wrong turn. Until someone reviews it, it teaches nothing."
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
		text += " No belief changed, since learning was off or the request was another specialist's."
	}
	return text
}

func misdelegation(f contract.Finding) string {
	text := " This was a misdelegation"
	if f.Hindsight {
		text = " In hindsight this was a misdelegation"
	}
	if f.Cause == contract.CauseWrongSpecialist {
		return text + ": it was not this agent's job." + wrongTurn(f)
	}
	if f.BetterAgent != "" {
		// Evidence never makes it certain, so the figure is rounded down.
		text += fmt.Sprintf(": %s was clearly likelier to succeed (%d%% sure)", f.BetterAgent, min(int(100*f.Probability), 99))
	}
	return text + "." + map[contract.Cause]string{
		contract.CauseFramework: " The framework made the choice.",
		contract.CauseMargin:    " The margin kept the task with its holder.",
		contract.CauseStale:     " The policy chose on a belief that lagged behind that evidence.",
		contract.CauseFallback:  " The sidecar chose on a guessed tag.",
	}[f.Cause]
}

func wrongTurn(f contract.Finding) (text string) {
	if f.BetterAgent != "" {
		text = " It should have gone to " + f.BetterAgent + "."
	}
	if f.Resolver != f.BetterAgent && f.Resolver != "" {
		text += " In the end " + f.Resolver + " resolved it."
	}
	var wasted []string
	if f.WastedCost != nil {
		wasted = append(wasted, fmt.Sprintf("a cost of %.4g", *f.WastedCost))
	}
	if f.WastedTokens != nil {
		wasted = append(wasted, fmt.Sprintf("%.0f tokens", *f.WastedTokens))
	}
	if f.WastedMS != nil {
		wasted = append(wasted, fmt.Sprintf("%.0f ms", *f.WastedMS))
	}
	if len(wasted) > 0 {
		text += " The wrong turn wasted " + list(wasted) + "."
	}
	return text
}

// progress says where a job stands, beyond its verdicts, or nothing.
func progress(r contract.Record) string {
	if j := r.Judging; j != nil {
		text := map[string]string{
			contract.JudgingPending:   "The result waits for the judge %s.",
			contract.JudgingDone:      "The judge %s graded the result.",
			contract.JudgingAbstained: "The judge %s gave no score.",
			contract.JudgingFailed:    "The result has no verdict from %s.",
		}[j.State]
		return strings.TrimSpace(fmt.Sprintf(text, j.Judge) + " " + j.Detail)
	}
	switch {
	case len(r.Outcomes) > 0:
		return ""
	case r.State == contract.JobFinished:
		return "The job is finished, and nobody has rated it."
	case r.State == contract.JobPassed:
		return "The agent passed the request on."
	case r.State == contract.JobClosed:
		return "No outcome is expected."
	}
	return "No outcome has been reported yet."
}
