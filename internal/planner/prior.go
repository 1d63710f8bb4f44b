package planner

import (
	"context"

	"cadmas/core"
	"cadmas/internal/competence"
)

// Priors gives the prior of an agent with this backbone, if there is one.
type Priors func(backbone string) (core.Prior, bool)

// Priors returns the priors for one query, which may be empty. It encodes the
// query at once if that is needed, so the result never blocks.
func (p *Planner) Priors(ctx context.Context, query string) Priors {
	model := p.current.Load().model
	if model == nil || p.settings.Prior == NoPrior {
		return func(string) (core.Prior, bool) { return core.Prior{}, false }
	}
	var read competence.Query
	if p.settings.Prior == FromPrediction && query != "" {
		if vector := p.encode(ctx, model, query); vector != nil {
			read = model.Competence.Read(vector)
		}
	}
	return func(backbone string) (core.Prior, bool) {
		fingerprint := model.Fingerprints[backbone]
		if fingerprint == nil {
			return core.Prior{}, false
		}
		prior := core.Prior{Confidence: fingerprint.Mean(), Strength: p.settings.PriorStrength}
		if read != nil {
			prior.Confidence = model.Competence.Estimate(read, fingerprint).Success
		}
		return prior, true
	}
}
