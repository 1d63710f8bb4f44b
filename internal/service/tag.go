package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/codes"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
	"cadmas/plugins/sdk"
)

const (
	// taggedText is how much of each end of a text a tagger sees.
	taggedText = 8 << 10
	// maxMetadata bounds the bytes of a task's metadata that plugins see.
	maxMetadata = 64 << 10
	// maxRules bounds the names of rules that a decision repeats.
	maxRules = 32
	// generalSkill is what the default rules give a text that fits no other.
	generalSkill = "general"
)

// guessedContext takes the place of a context that the tagger failed to give,
// so that what is learned from a guess stays out of the real contexts.
var guessedContext, _ = core.NewContext(map[string]string{"fallback": "yes"})

// tag is a task's skill and context, and where they came from.
type tag struct {
	skill   string
	context core.Context
	origin  contract.Tag
}

func (t tag) guessed() bool { return t.origin.Source == contract.TagFallback }

// tag completes a valid task's skill and context. last is the tag of the task
// before it in the session, or nil.
func (s *Service) tag(ctx context.Context, namespace string, task contract.Task, last *tag) tag {
	skill := contract.CleanSkill(task.Skill)
	t := tag{origin: contract.Tag{Source: contract.TagGiven}}
	if skill == contract.RouteSkill {
		skill, t = "", s.routeTag(ctx, namespace, task)
	} else if skill == "" || task.Context == nil {
		t = s.askTagger(ctx, namespace, task)
		if last != nil && (skill == "" || skill == last.skill) && (t.skill == generalSkill || t.skill == last.skill) && s.followsUp(namespace, task.Text) {
			t = tag{last.skill, last.context, contract.Tag{Source: contract.TagSession}}
		}
	}
	t.skill = cmp.Or(skill, t.skill)
	if task.Context != nil {
		t.context, _ = core.NewContext(task.Context)
	}
	return t
}

// followsUp reports whether a text goes on with the task before it, as triage judges that.
func (s *Service) followsUp(namespace, text string) (follows bool) {
	s.ledger.View(namespace, func(state *fold.State) { follows = state.Triage().FollowsUp(clip(text, taggedText)) })
	return follows
}

// askTagger falls back on the default rules for a skill if the tagger fails.
func (s *Service) askTagger(ctx context.Context, namespace string, task contract.Task) tag {
	defer s.metrics.Took("tag", time.Now())
	ctx, span := s.startSpan(ctx, tagSpan)
	defer span.End()
	// A guess would be stored for good, so a caller that gives up must not force
	// one. The tagger has a timeout of its own.
	ctx = context.WithoutCancel(ctx)
	question := s.pluginTask(namespace, task)
	answer, err := s.tagger.Tag(ctx, question)
	var t tag
	if err == nil {
		t, err = checkTag(answer)
	}
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
		s.log.Debug("the tagger failed, so guessing", "error", err)
		// A chain that broke half way still has its earlier, unsure tag.
		guess, unfit := checkTag(answer)
		if unfit != nil {
			answer, _ = s.fallback.Tag(ctx, question)
			guess.skill = answer.Skill
		}
		t = tag{cmp.Or(guess.skill, generalSkill), guessedContext, contract.Tag{Source: contract.TagFallback}}
	}
	traceTag(span, t)
	return t
}

// pluginTask is a task as plugins see it.
func (s *Service) pluginTask(namespace string, task contract.Task) sdk.Task {
	question := sdk.Task{Text: clip(task.Text, taggedText), Metadata: clipMetadata(task.Metadata)}
	s.ledger.View(namespace, func(state *fold.State) { question.Skills = state.Skills() })
	return question
}

// checkTag holds a tagger to the rules that hold for a request.
func checkTag(answer sdk.Tag) (tag, error) {
	skill := contract.CleanSkill(answer.Skill)
	context, err := contract.Labels(answer.Context).Parse("the tagger's context")
	if err := cmp.Or(err, contract.CheckName("the tagger's skill", skill)); err != nil {
		return tag{}, err
	}
	if inRange := answer.Confidence >= 0 && answer.Confidence <= 1; !inRange || skill == contract.AnySkill {
		return tag{}, fmt.Errorf("the tagger gave the skill %q with the confidence %v", skill, answer.Confidence)
	}
	origin := contract.Tag{Source: contract.TagTagger, Confidence: answer.Confidence}
	for _, rule := range answer.Rules[:min(len(answer.Rules), maxRules)] {
		origin.Rules = append(origin.Rules, clip(rule, contract.MaxNameBytes/2))
	}
	return tag{skill, context, origin}, nil
}

// clip keeps n bytes of each end of a text, since the question often comes last.
func clip(text string, n int) string {
	if len(text) <= 2*n {
		return text
	}
	return strings.ToValidUTF8(text[:n]+"\n…\n"+text[len(text)-n:], "")
}

// clipMetadata leaves out the largest entries until the rest fit in maxMetadata.
func clipMetadata(metadata map[string]any) map[string]any {
	if len(metadata) == 0 {
		return metadata
	}
	sizes, total := make(map[string]int, len(metadata)), 0
	for key, value := range metadata {
		data, _ := json.Marshal(value) // it came from JSON
		sizes[key] = len(key) + len(data)
		total += sizes[key]
	}
	if total <= maxMetadata {
		return metadata
	}
	kept, free := map[string]any{}, maxMetadata
	for _, key := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[a]-sizes[b], strings.Compare(a, b)) }) {
		if free -= sizes[key]; free < 0 {
			break
		}
		kept[key] = metadata[key]
	}
	return kept
}
