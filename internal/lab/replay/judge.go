package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
)

// defaultPassMark is the score from which a judge takes an answer to be right.
const defaultPassMark = 0.5

// Judge is a simulated judge, given by its error rates. The zero value never errs.
type Judge struct {
	// FalsePass is the share of wrong answers that it passes, and FalseFail that
	// of right ones that it fails.
	FalsePass, FalseFail float64
}

func (o Options) checkAttempts() error {
	within := func(share float64) bool { return share >= 0 && share <= 1 }
	switch {
	case o.Attempts > contract.MaxAttempts:
		return fmt.Errorf("--attempts is %d, and the limit is %d", o.Attempts, contract.MaxAttempts)
	case !within(o.PassMark):
		return fmt.Errorf("--pass-mark is %v; use a score from 0 to 1", o.PassMark)
	case !(o.SuccessRuns >= 0) || math.IsInf(o.SuccessRuns, 0):
		return fmt.Errorf("--success-runs is %v; use a number of 0 or more", o.SuccessRuns)
	case o.Judge == nil:
		return nil
	case o.Attempts == 0:
		return errors.New("--false-pass and --false-fail describe the judge of each attempt; add --attempts")
	case !within(o.Judge.FalsePass) || !within(o.Judge.FalseFail):
		return errors.New("--false-pass and --false-fail are shares from 0 to 1; write 20% as 0.2")
	}
	return nil
}

// chooseJudge takes the judge of the options, or else the file's verdicts, or else an exact one.
func (s *Set) chooseJudge() error {
	if s.options.Attempts == 0 {
		return nil
	}
	s.judge = s.options.Judge
	if s.judge == nil && slices.ContainsFunc(s.tasks, func(t task) bool { return len(t.Verdicts) > 0 }) {
		if at := slices.IndexFunc(s.tasks, func(t task) bool { return !s.covers(t.Verdicts) }); at >= 0 {
			return fmt.Errorf("task %q lacks a verdict for some agent; give every run one, or simulate a judge with --false-pass and --false-fail", s.tasks[at].ID)
		}
		s.notes = append(s.notes, "The router hears the file's verdicts, and is scored by the true outcomes.")
		return nil
	}
	if s.judge = cmp.Or(s.judge, &Judge{}); *s.judge == (Judge{}) {
		s.notes = append(s.notes, "The judge is simulated and never errs, so the gain is an upper bound.")
		return nil
	}
	s.notes = append(s.notes, fmt.Sprintf("The judge is simulated: it passes %.3g%% of wrong answers and fails %.3g%% of right ones. Scores are the true outcomes.",
		100*s.judge.FalsePass, 100*s.judge.FalseFail))
	return nil
}

// verdicts returns whether the judge passes each member's answer.
func (s *Set) verdicts(t *task, team []episode.Member, rng *rand.Rand) []bool {
	all, mark := make([]bool, len(team)), cmp.Or(s.options.PassMark, defaultPassMark)
	for i, member := range team {
		switch {
		case s.judge == nil:
			all[i] = t.Verdicts[member.Name] >= mark
		case t.Outcomes[member.Name] >= mark:
			all[i] = rng.Float64() >= s.judge.FalseFail
		default:
			all[i] = rng.Float64() < s.judge.FalsePass
		}
	}
	return all
}

// applyPassMark turns graded scores into successes and failures, if there is a pass mark.
func (o Options) applyPassMark(scores []float64) []float64 {
	if o.PassMark == 0 {
		return scores
	}
	passed := make([]float64, len(scores))
	for i, score := range scores {
		if score >= o.PassMark {
			passed[i] = 1
		}
	}
	return passed
}
