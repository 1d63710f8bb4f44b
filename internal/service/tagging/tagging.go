// Package tagging finds a task's skill, context, subtasks and features. It always
// has an answer, whatever the plugin does.
package tagging

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/codes"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/encoder"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/spans"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/ledger"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
)

const (
	// maxRules bounds the names of rules that a decision repeats.
	maxRules = 32
	// generalSkill is what the default rules give a text that fits no other.
	generalSkill = "general"
)

// guessedContext takes the place of a context that the tagger failed to give,
// so that what is learned from a guess stays out of the real contexts.
var guessedContext, _ = core.NewContext(map[string]string{"fallback": "yes"})

// Tag is a task's skill and context, and where they came from.
type Tag struct {
	Skill   string
	Context core.Context
	Origin  contract.Tag
}

// Guessed reports whether the tagger failed to give it.
func (t Tag) Guessed() bool { return t.Origin.Source == contract.TagFallback }

// Tagger is safe for concurrent use.
type Tagger struct {
	Plugin sdk.Tagger
	// Embedder is nil unless triage has an endpoint for embeddings.
	Embedder  *encoder.Live
	StoreText bool
	Ledger    *ledger.Ledger
	Spans     spans.Tracer
	Metrics   *telemetry.Metrics
	Log       *slog.Logger
}

// Tag completes a valid task's skill and context. last is the tag of the task
// before it in the session, or nil.
func (g Tagger) Tag(ctx context.Context, namespace string, task contract.Task, last *Tag) Tag {
	skill := contract.CleanSkill(task.Skill)
	t := Tag{Origin: contract.Tag{Source: contract.TagGiven}}
	if skill == contract.RouteSkill {
		skill, t = "", g.routeTag(ctx, namespace, task)
	} else if skill == "" || task.Context == nil {
		t = g.askTagger(ctx, namespace, task)
		if last != nil && (skill == "" || skill == last.Skill) && (t.Skill == generalSkill || t.Skill == last.Skill) && g.followsUp(namespace, task.Text) {
			t = Tag{last.Skill, last.Context, contract.Tag{Source: contract.TagSession}}
		}
	}
	t.Skill = cmp.Or(skill, t.Skill)
	if task.Context != nil {
		t.Context, _ = core.NewContext(task.Context)
	}
	return t
}

// followsUp reports whether a text goes on with the task before it, as triage judges that.
func (g Tagger) followsUp(namespace, text string) (follows bool) {
	g.Ledger.View(namespace, func(state *fold.State) { follows = state.Triage().FollowsUp(privacy.Clip(text, privacy.TaggedText)) })
	return follows
}

// askTagger falls back on the default rules for a skill if the tagger fails.
func (g Tagger) askTagger(ctx context.Context, namespace string, task contract.Task) Tag {
	defer g.Metrics.Took("tag", time.Now())
	ctx, span := g.Spans.StartChild(ctx, spans.Tag)
	defer span.End()
	// A guess would be stored for good, so a caller that gives up must not force
	// one. The tagger has a timeout of its own.
	ctx = context.WithoutCancel(ctx)
	question := g.pluginTask(namespace, task)
	answer, err := g.Plugin.Tag(ctx, question)
	var t Tag
	if err == nil {
		t, err = checkTag(answer)
	}
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
		g.Log.Debug("the tagger failed, so guessing", "error", err)
		// A chain that broke half way still has its earlier, unsure tag.
		guess, unfit := checkTag(answer)
		if unfit != nil {
			answer, _ = regextagger.Default().Tag(ctx, question)
			guess.Skill = answer.Skill
		}
		t = Tag{cmp.Or(guess.Skill, generalSkill), guessedContext, contract.Tag{Source: contract.TagFallback}}
	}
	spans.SetTag(span, t.Skill, t.Context, t.Origin)
	return t
}

// pluginTask is a task as plugins see it.
func (g Tagger) pluginTask(namespace string, task contract.Task) sdk.Task {
	question := sdk.Task{Text: privacy.Clip(task.Text, privacy.TaggedText), Metadata: privacy.ClipMetadata(task.Metadata)}
	g.Ledger.View(namespace, func(state *fold.State) { question.Skills = state.Skills() })
	return question
}

// checkTag holds a tagger to the rules that hold for a request.
func checkTag(answer sdk.Tag) (Tag, error) {
	skill := contract.CleanSkill(answer.Skill)
	context, err := contract.Labels(answer.Context).Parse("the tagger's context")
	if err := cmp.Or(err, contract.CheckName("the tagger's skill", skill)); err != nil {
		return Tag{}, err
	}
	if inRange := answer.Confidence >= 0 && answer.Confidence <= 1; !inRange || skill == contract.AnySkill {
		return Tag{}, fmt.Errorf("the tagger gave the skill %q with the confidence %v", skill, answer.Confidence)
	}
	origin := contract.Tag{Source: contract.TagTagger, Confidence: answer.Confidence}
	for _, rule := range answer.Rules[:min(len(answer.Rules), maxRules)] {
		origin.Rules = append(origin.Rules, privacy.Clip(rule, contract.MaxNameBytes/2))
	}
	return Tag{skill, context, origin}, nil
}
