package contract

import (
	"slices"
	"strings"

	"cadmas/core/conversation"
)

// Verdict is what an outcome says about the decision behind it.
type Verdict string

// The verdicts. docs/reference/conversations.md gives the rule.
const (
	VerdictSuccess       Verdict = "success"
	VerdictMisdelegation Verdict = "misdelegation"
	VerdictPossible      Verdict = "possible_misdelegation"
	VerdictExploration   Verdict = "exploration"
	VerdictSaving        Verdict = "saving"
	VerdictHard          Verdict = "hard_for_everyone"
	VerdictFailure       Verdict = "failure"
	VerdictOutage        Verdict = "outage"
	VerdictCancelled     Verdict = "cancelled"
)

func (v Verdict) check() error {
	all := []string{
		string(VerdictSuccess), string(VerdictMisdelegation), string(VerdictPossible), string(VerdictExploration), string(VerdictSaving),
		string(VerdictHard), string(VerdictFailure), string(VerdictOutage), string(VerdictCancelled),
	}
	if v == "" || slices.Contains(all, string(v)) {
		return nil
	}
	return InvalidField.Errorf("verdict is %.40q; use one of %s", v, strings.Join(all, ", "))
}

// Cause is why a misdelegation happened.
type Cause string

// The causes of a misdelegation.
const (
	CauseFramework  Cause = "framework_choice"
	CauseMargin     Cause = "margin"
	CauseStale      Cause = "stale_belief"
	CauseFallback   Cause = "fallback_tag"
	CauseHandedBack Cause = "handed_back"
	// CauseWrongSpecialist is the only cause that blames the sender and not the agent.
	CauseWrongSpecialist Cause = "wrong_specialist"
)

func (c Cause) check() error {
	all := []Cause{CauseFramework, CauseMargin, CauseStale, CauseFallback, CauseHandedBack, CauseWrongSpecialist}
	if c == "" || slices.Contains(all, c) {
		return nil
	}
	return InvalidField.Errorf("cause is %.40q; use one of %v", c, all)
}

// PassMark is the least score that is a success.
const PassMark = 0.5

// Finding is a verdict with its grounds.
type Finding struct {
	Verdict     Verdict `json:"verdict"`
	Cause       Cause   `json:"cause,omitempty"`
	BetterAgent string  `json:"better_agent,omitempty"`
	// Probability is how sure the evidence is that BetterAgent was clearly better.
	Probability float64 `json:"probability,omitempty"`
	// Hindsight says that something that came to light later led to this verdict.
	Hindsight bool `json:"hindsight,omitempty"`
	// Resolver is who did the work after a wrong turn, and Why is its ground. The
	// rest sums the steps that it wasted, as far as they were reported.
	Resolver     string           `json:"resolver,omitempty"`
	Why          conversation.Why `json:"why,omitempty"`
	WastedTokens *float64         `json:"wasted_tokens,omitempty"`
	WastedCost   *float64         `json:"wasted_cost,omitempty"`
	WastedMS     *float64         `json:"wasted_ms,omitempty"`
}

// WrongTurnID is the id under which a decision lists its wrong turn among its outcomes.
func WrongTurnID(decision string) string { return "detour-" + decision }
