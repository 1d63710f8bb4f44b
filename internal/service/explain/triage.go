package explain

import (
	"fmt"
	"strconv"

	"cadmas/core"
	"cadmas/internal/contract"
)

// triageChoice tells why a request among specialists went where it did.
func triageChoice(d contract.Decision, pick string, reason core.Reason) string {
	left := "the framework's choice, " + pick + ", stood."
	if pick == "" {
		left = "the choice was left to the framework's triage."
	}
	switch reason {
	case contract.LearnedTriage:
		if d.Proposed == "" {
			return "Earlier requests show that this is the job of " + pick + ", so no triage call was needed."
		}
		return "The framework proposed " + d.Proposed + ", but earlier requests show that this is the job of " + pick + "."
	case contract.TriageAgreed:
		return "The sidecar agreed, so " + left
	case contract.TriageAudit:
		return "The sidecar was sure, but it checks itself on one such request in fifty, so " + left
	case contract.TriageOff:
		return "Learned triage is off because store_text is, so " + left
	}
	return "The sidecar was not sure enough, so " + left
}

// opinion gives the grounds of learned triage, if it had any.
func opinion(d contract.Decision) (story []string) {
	t := d.Triage
	if t == nil {
		return nil
	}
	text := fmt.Sprintf("It gave %s a chance of %d%% of being the right specialist", t.Agent, min(int(100*t.Confidence), 99))
	switch {
	case t.FollowUp:
		text += ", since the message seems to go on with that agent's job"
	case !t.Sure && len(t.Words) == 0: // the figure is little more than the prior
		text = "It has learned nothing about the words of this message that favours " + t.Agent
	}
	if len(t.Words) > 0 {
		quoted := make([]string, len(t.Words))
		for i, word := range t.Words {
			quoted[i] = strconv.Quote(word)
		}
		text += ", mostly for the words " + list(quoted)
	}
	story = append(story, text+".")
	if t.Several {
		story = append(story, "The message seems to hold requests for several specialists.")
	}
	if d.Reason == contract.Observed && d.Recommended != "" {
		story = append(story, "Had it been asked, it would have sent the request to "+d.Recommended+".")
	}
	return story
}
