// Package planner plans teams, with a trained model where it can and with the
// day-one heuristic where it cannot. It also turns fingerprints into the
// router's priors.
package planner

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/encoder"
	"cadmas/internal/team/roles"
	"cadmas/internal/team/topology"
)

// encoderWait is how long a request waits for an embedding before it goes on without.
const encoderWait = time.Second

// Planner is safe for concurrent use.
type Planner struct {
	settings Settings
	encoder  *encoder.Live
	log      *slog.Logger
	current  atomic.Pointer[state]
	// loaded describes the model file as it was last read.
	loaded os.FileInfo
}

// state is what changes with the model file.
type state struct {
	// model is nil if there is none.
	model   *Model
	pool    roles.Pool
	prompts map[string]string
	// ngrams holds the pool in the built-in encoder, so that the heuristic
	// needs no endpoint.
	ngrams []encoder.Vector
}

func newState(model *Model, pool roles.Pool) *state {
	s := &state{model: model, pool: pool, prompts: pool.Prompts()}
	for _, text := range pool.Texts() {
		s.ngrams = append(s.ngrams, encoder.NGrams{}.Vector(text))
	}
	return s
}

// Untrained returns a planner with the built-in roles and no model.
func Untrained() *Planner {
	p, _ := Open(DefaultSettings(), slog.Default()) // it reads no file
	return p
}

// Open returns a planner for the files that the settings name.
func Open(settings Settings, log *slog.Logger) (*Planner, error) {
	p := &Planner{settings: settings, encoder: encoder.NewLive(settings.Encoder, encoderWait, log), log: log}
	if settings.Model != "" {
		return p, p.load()
	}
	pool, err := roles.Read(settings.Roles)
	p.current.Store(newState(nil, pool))
	return p, err
}

// Use has the planner work from model, unless that needs another encoder.
func (p *Planner) Use(model *Model) error {
	if model.Encoder != p.encoder.Name() {
		return fmt.Errorf("the team model was trained with the encoder %q and cannot use %q; configure that encoder, or train again",
			model.Encoder, p.encoder.Name())
	}
	p.current.Store(newState(model, model.Topology.Pool))
	return nil
}

// Plan is a team and how it was made.
type Plan struct {
	core.Team
	// Alternative is the team of the other formation. It is the same one if the pool has one role.
	Alternative core.Team
	// Prompts maps the name of a role to its system message. Callers share it.
	Prompts map[string]string
	// Success is the chance that the backbone would succeed alone.
	Success float64
	// Fallback says why the heuristic was used. It is empty if the model was.
	Fallback string
}

// In returns the plan's team of a formation.
func (p Plan) In(f core.Formation) core.Team {
	if f == p.Formation() {
		return p.Team
	}
	return p.Alternative
}

// Plan sizes a team for a backbone on a query. belief is the competence that
// the heuristic goes by.
func (p *Planner) Plan(ctx context.Context, query, backbone string, belief float64) Plan {
	s := p.current.Load()
	if s.model == nil {
		return s.chain(query, belief, contract.NoModel)
	}
	fingerprint := s.model.Fingerprints[backbone]
	if fingerprint == nil {
		return s.chain(query, belief, contract.NoFingerprint)
	}
	vector := p.encode(ctx, s.model, query)
	if vector == nil {
		return s.chain(query, belief, contract.EncoderFailed)
	}
	if !s.model.Competence.Familiar(vector) {
		return s.chain(query, belief, contract.UnfamiliarQuery)
	}
	estimate := s.model.Competence.Estimate(s.model.Competence.Read(vector), fingerprint)
	q := topology.Query{Relevance: roles.Relevance(vector, s.model.RoleVectors), State: estimate.State}
	team := s.model.Topology.Plan(q)
	return Plan{Team: team, Alternative: s.model.Topology.PlanOfSize(q, s.alternativeSize(team)), Prompts: s.prompts, Success: estimate.Success}
}

// alternativeSize gives one role in place of a team, and half the pool in place of one role.
func (s *state) alternativeSize(planned core.Team) int {
	if planned.Formation() == core.AsTeam {
		return 1
	}
	return max(2, len(s.pool.Roles)/2)
}

func (s *state) chain(query string, belief float64, why string) Plan {
	pool := make([]core.Role, len(s.ngrams))
	for i, relevance := range roles.Relevance(encoder.NGrams{}.Vector(query), s.ngrams) {
		pool[i] = core.Role{Name: s.pool.Roles[i].Name, Activation: relevance}
	}
	sized := func(competence float64) core.Team {
		return core.Chain(nearestLast(core.Chain(pool, competence).Roles), 0)
	}
	team := sized(belief)
	alternative := sized(1 - float64(s.alternativeSize(team))/float64(len(pool)))
	return Plan{Team: team, Alternative: alternative, Prompts: s.prompts, Success: belief, Fallback: why}
}

// nearestLast lets the most activated role answer. A chain has no summarizer,
// and the last in the pool's order may be there only to make up the number.
func nearestLast(team []core.Role) []core.Role {
	nearest := 0
	for i, role := range team {
		if role.Activation >= team[nearest].Activation {
			nearest = i
		}
	}
	return slices.Concat(team[:nearest], team[nearest+1:], team[nearest:nearest+1])
}

// encode returns nil if the encoder fails.
func (p *Planner) encode(ctx context.Context, model *Model, text string) encoder.Vector {
	vector := p.encoder.Vector(ctx, text)
	// Some servers answer with whichever model they hold, under any name.
	if vector != nil && p.settings.Encoder.URL != "" && len(vector) != len(model.RoleVectors[0]) {
		p.log.WarnContext(ctx, "the endpoint's embeddings are not the team model's", "dimensions", len(vector), "trained_on", len(model.RoleVectors[0]))
		return nil
	}
	return vector
}

// EncoderErr says why embeddings are not arriving.
func (p *Planner) EncoderErr() error { return p.encoder.Err() }
