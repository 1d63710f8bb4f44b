package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"cadmas/internal/contract"
	"cadmas/internal/plugin/host"
	"cadmas/plugins/sdk"
)

var (
	sampleTasks = []string{
		"Fix the flaky retry test in client.go",
		"A train covers 180 km in 2 hours. How far does it go in 5?",
		"Draft an email that moves Friday's meeting",
		"I was charged twice and want a refund",
	}
	sampleSteps   = "1. Find recent papers on caching\n2. Write a blog post about them"
	sampleResults = []string{"ANSWER: 42", "```python\nprint(6 * 7)\n```", "I give up"}
)

func (r *report) checkTagger(ctx context.Context, s host.Settings, samples []string, log *slog.Logger) error {
	tagger, err := host.StartTagger(ctx, host.TaggerSettings{Settings: s}, log)
	if err != nil {
		return err
	}
	defer tagger.Close()
	if len(samples) == 0 {
		samples = sampleTasks
	}
	r.exercise(samples, tagger.Healthy, func(text string) (string, error) {
		tag, err := tagger.Tag(ctx, sdk.Task{Text: text})
		if err != nil {
			return "", err
		}
		return describe(tag)
	})
	subtasks, err := tagger.Decompose(ctx, sdk.Task{Text: sampleSteps})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	for _, subtask := range subtasks {
		if subtask.Tag.Skill != "" {
			_, invalid := describe(subtask.Tag)
			err = cmp.Or(err, invalid)
		}
	}
	r.check(fmt.Sprintf("splits a list of 2 steps into %d", len(subtasks)), err)
	return nil
}

// describe fails for a tag that the service would replace with a guess.
func describe(tag sdk.Tag) (string, error) {
	context, err := contract.Labels(tag.Context).Parse("its context")
	if contract.CleanSkill(tag.Skill) == contract.AnySkill {
		err = errors.New("its skill is *, which only an agent can declare")
	}
	said := fmt.Sprintf("%s {%s}, confidence %.2f, rules %v", tag.Skill, context, tag.Confidence, tag.Rules)
	return said, cmp.Or(contract.CheckName("its skill", contract.CleanSkill(tag.Skill)), err)
}

func (r *report) checkJudge(ctx context.Context, s host.Settings, samples []string, log *slog.Logger) error {
	judge, err := host.StartJudge(ctx, s, log)
	if err != nil {
		return err
	}
	defer judge.Close()
	if len(samples) == 0 {
		samples = sampleResults
	}
	r.exercise(samples, judge.Healthy, func(text string) (string, error) {
		verdict, err := judge.Judge(ctx, sdk.Task{Text: "What is 6 times 7?"}, sdk.Result{Text: text})
		if verdict.Abstained {
			return fmt.Sprintf("abstained %.200q", verdict.Detail), err
		}
		return fmt.Sprintf("score %v %.200q", verdict.Score, verdict.Detail), err
	})
	return nil
}
