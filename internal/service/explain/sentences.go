// Package explain puts decisions and beliefs into words and tables for people.
package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/contract"
)

// Sentences tells the story of a decision: the tag, the choice, and what came of it.
func Sentences(r contract.Record) []string {
	story := []string{tagging(r.Decision)}
	pick, reason := r.Chosen(), r.Reason
	if r.Reason == contract.Shadowed || r.Reason == contract.InControl {
		story = append(story, shadowing(r.Decision))
		pick, reason = r.Recommended, r.RecommendedReason
	}
	story = append(story, choice(r.Decision, pick, reason))
	story = slices.Concat(story, opinion(r.Decision), escalation(r.Decision))
	for _, factor := range r.ChangedBy {
		story = append(story, overturned(r.Decision, factor))
	}
	if len(r.Ineligible) > 0 {
		story = append(story, leftOut(r.Ineligible))
	}
	if r.Loop {
		story = append(story, "This session has handed over the same text in the same way before, which looks like a loop.")
	}
	for _, o := range r.Outcomes {
		story = append(story, result(o, r.Review != nil)+finding(o))
	}
	if text := progress(r); text != "" {
		story = append(story, text)
	}
	return story
}

// Context spells labels for people.
func Context(labels contract.Labels) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+labels[name])
	}
	if len(pairs) == 0 {
		return "no labels"
	}
	return strings.Join(pairs, ", ")
}

func tagging(d contract.Decision) string {
	tag := fmt.Sprintf("%s (%s)", d.Skill, Context(d.Context))
	switch d.Tag.Source {
	case contract.TagGiven:
		return "The request gave the task as " + tag + "."
	case contract.TagSession:
		return "The task follows up the one before it, so it stays " + tag + "."
	case contract.TagTriage:
		return "Learned triage gave the task its skill, so it is " + tag + "."
	case contract.TagFallback:
		return "The tagger failed, so the task was guessed to be " + tag + "."
	}
	if len(d.Tag.Rules) > 0 {
		return "The task was tagged " + tag + ". The rules that had a say were " + list(d.Tag.Rules) + "."
	}
	return "The task was tagged " + tag + "."
}

func shadowing(d contract.Decision) string {
	const rest = "; what follows is the sidecar's own pick."
	where := "In shadow mode"
	if d.Reason == contract.InControl {
		where = "In the control group"
	}
	if d.Agent == nil {
		return where + " the choice was left to the framework" + rest
	}
	return where + " the answer was the framework's choice, " + d.Chosen() + rest
}

func choice(d contract.Decision, pick string, reason core.Reason) string {
	chosen, runnerUp := split(d.Candidates, pick)
	switch reason {
	case core.OutOfAttempts:
		return "No attempt was left, so the answer was to stop."
	case core.AllFailed:
		return "Every eligible agent had failed, so the answer was to stop."
	case core.NotWorthRetrying:
		return "No further attempt was likely enough to succeed to be worth its cost, so the answer was to stop."
	case core.BestScore:
		if len(d.Plan) > 1 {
			return fmt.Sprintf("%s went first in the best order of attempts, with %s.", pick, estimate(chosen))
		}
		return fmt.Sprintf("%s had the best score, with %s. Next came %s, with %s.", pick, estimate(chosen), runnerUp.Agent, estimate(runnerUp))
	case core.WithinMargin:
		return fmt.Sprintf("%s kept the task, with %s. %s scored %.3f more, which is within the margin.",
			pick, estimate(chosen), runnerUp.Agent, runnerUp.Score-chosen.Score)
	case core.TieProposed:
		return fmt.Sprintf("Several agents had the same score, and %s won the tie because the framework proposed it.", pick)
	case core.TieRandom:
		return fmt.Sprintf("Several agents had the same score, so %s was drawn at random.", pick)
	case core.Explore:
		rest := slices.DeleteFunc(slices.Clone(d.Candidates), func(c contract.Candidate) bool { return c.Agent == pick })
		favourite := likeliest(rest)
		return fmt.Sprintf("%s was tried on purpose, to learn whether it is better than it looks: it has %s, and %s has %s.",
			pick, estimate(chosen), favourite.Agent, estimate(favourite))
	case core.Fixed:
		return fmt.Sprintf("The %s policy gives every task to one agent, %s.", d.Policy, pick)
	case core.OnlyCandidate:
		return fmt.Sprintf("%s was the only eligible agent, with %s.", pick, estimate(chosen))
	case core.NobodyEligible:
		return "No agent was eligible, so the choice was the framework's."
	case contract.ProposedUnchallenged:
		return fmt.Sprintf("The framework proposed %s, which was not among the agents to compare, so there was no ground to overrule it.", pick)
	case contract.LearnedTriage, contract.TriageAgreed, contract.TriageUnsure, contract.TriageAudit, contract.TriageOff:
		return triageChoice(d, pick, reason)
	case contract.Observed:
		if d.From == "" {
			return "The request began with " + pick + ", and the sidecar only watched."
		}
		return d.From + " handed the request to " + pick + ", and the sidecar only watched."
	case contract.LoopBroken:
		if pick == "" {
			return "Every eligible agent has had this task already, so the choice was the framework's."
		}
		return pick + " was the best of the agents that have not had this task already."
	}
	return fmt.Sprintf("%s was chosen for the reason %s.", pick, reason)
}

// split returns the pick and the best of the other candidates.
func split(candidates []contract.Candidate, pick string) (chosen, runnerUp contract.Candidate) {
	for _, c := range slices.Backward(candidates) {
		if c.Agent == pick {
			chosen = c
		} else {
			runnerUp = c
		}
	}
	return chosen, runnerUp
}

func likeliest(candidates []contract.Candidate) (best contract.Candidate) {
	for _, c := range candidates {
		if c.Mean > best.Mean {
			best = c
		}
	}
	return best
}

func estimate(c contract.Candidate) string {
	basis := fmt.Sprintf("%d outcomes", c.Observations)
	switch c.Observations {
	case 0:
		basis = "no outcome"
	case 1:
		basis = "1 outcome"
	}
	return fmt.Sprintf("a chance of success of %.0f%% ± %.0f (%s in this context)", 100*c.Mean, 100*c.StdDev, basis)
}

func overturned(d contract.Decision, factor core.Factor) string {
	switch factor {
	case core.Uncertainty:
		return "The uncertainty penalty changed the choice: another agent looked better, but on thinner evidence."
	case core.Margin:
		return "The margin changed the choice: without it the task would have been handed on."
	case core.Cost:
		if d.SuccessValue == 0 {
			return "Cost changed the choice: a dearer agent was not enough likelier to succeed."
		}
		return fmt.Sprintf("Cost changed the choice: with a success worth %g, a likelier agent was not worth its price.", d.SuccessValue)
	}
	return fmt.Sprintf("The factor %s changed the choice.", factor)
}

func leftOut(ineligible []contract.Ineligible) string {
	why := map[string]string{
		contract.Excluded:   "excluded by the request",
		contract.Disabled:   "disabled",
		contract.LacksSkill: "does not declare the skill",
		contract.InOutage:   "in an outage",
		contract.InLoop:     "would repeat a loop",
	}
	var parts []string
	for _, out := range ineligible {
		parts = append(parts, out.Agent+" ("+why[out.Reason]+")")
	}
	return "Left out: " + list(parts) + "."
}

// list joins items as a sentence would, and cuts a long list short.
func list(items []string) string {
	const most = 10
	switch {
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	case len(items) > 1:
		return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
	}
	return strings.Join(items, "")
}
