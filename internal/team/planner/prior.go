package planner

import (
	"context"

	"cadmas/core"
)

// priorStrength is how many outcomes a prior is worth: a little fewer than the
// probes that it rests on, since those are not the user's tasks.
const priorStrength = 40

// Prior returns the prior of an agent with this backbone, if it has a
// fingerprint: the plain mean of its probes.
func (p *Planner) Prior(backbone string) (core.Prior, bool) {
	model := p.current.Load().model
	if model == nil || p.settings.Prior == NoPrior || model.Fingerprints[backbone] == nil {
		return core.Prior{}, false
	}
	return core.Prior{Confidence: model.Fingerprints[backbone].Mean(), Strength: priorStrength}, true
}

// Priors gives the prior of an agent with this backbone on one query. It never blocks.
type Priors func(backbone string) (core.Prior, bool)

// Predictions returns the priors that the model predicts for a query, or nil if
// the settings do not ask for them, or the query cannot be encoded in time or is unfamiliar.
func (p *Planner) Predictions(ctx context.Context, query string) Priors {
	model := p.current.Load().model
	if model == nil || p.settings.Prior != FromPrediction || query == "" {
		return nil
	}
	vector := p.encode(ctx, model, query)
	if vector == nil || !model.Competence.Familiar(vector) {
		return nil
	}
	read := model.Competence.Read(vector)
	return func(backbone string) (core.Prior, bool) {
		fingerprint := model.Fingerprints[backbone]
		if fingerprint == nil {
			return core.Prior{}, false
		}
		return core.Prior{Confidence: model.Competence.Estimate(read, fingerprint).Success, Strength: priorStrength}, true
	}
}
