package tagging

import (
	"context"

	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/privacy"
	"cadmas/internal/state/fold"
)

// Features returns what learned triage needs of a text. Its hashed terms could
// be reversed with a dictionary, so without store_text there are none.
func (g Tagger) Features(ctx context.Context, text string) *triage.Features {
	if !g.StoreText {
		return nil
	}
	f := triage.Extract(privacy.Clip(text, privacy.TaggedText))
	if len(f.Terms) == 0 {
		return nil
	}
	f.Embedding = g.embed(ctx, text)
	return &f
}

// embed returns a text's embedding as features hold it, or nil if there is no
// endpoint or it gives none in time.
func (g Tagger) embed(ctx context.Context, text string) []byte {
	if g.Embedder == nil {
		return nil
	}
	var values []float32
	for _, feature := range g.Embedder.Vector(ctx, text) {
		values = append(values, feature.Value)
	}
	if values == nil {
		return nil
	}
	return triage.Features{}.WithEmbedding(values).Embedding
}

// routeTag gives a task the specialist that would resolve it as its skill.
func (g Tagger) routeTag(ctx context.Context, namespace string, task contract.Task) Tag {
	t := Tag{Skill: generalSkill, Origin: contract.Tag{Source: contract.TagTriage}}
	if features := g.Features(ctx, task.Text); features != nil {
		g.Ledger.View(namespace, func(state *fold.State) {
			a := state.Triage().Decide(triage.Question{Request: triage.Request{Features: *features, Specialists: state.Specialists(state.Triage().Resolvers())}})
			if skill := contract.CleanSkill(a.Agent); a.Confidence > 0.5 && skill != contract.AnySkill {
				t.Skill, t.Origin.Confidence = skill, a.Confidence
			}
		})
	}
	return t
}
