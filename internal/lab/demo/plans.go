package demo

import (
	"context"
	"math/rand/v2"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/transport/client"
)

const (
	teamTasks = 40
	// A team of the small model is no better at proofs than the model alone, and each role costs as much.
	proofKind, proofChance = 3, 0.3
	roleCost, proofValue   = 0.002, 0.05
)

// planTeams lets the sidecar find out that one team does not pay. It then sizes a
// team for each kind of task and each backbone, by what has been learned.
func planTeams(ctx context.Context, sidecar *client.Client, rng *rand.Rand) error {
	plan := func(k kind, backbone string) (contract.Team, error) {
		return sidecar.PlanTeam(ctx, contract.TeamRequest{Task: &contract.Task{Text: k.texts[0]}, Backbone: backbone, SuccessValue: new(proofValue)})
	}
	for range teamTasks {
		p, err := plan(kinds[proofKind], smallModel)
		if err != nil {
			return err
		}
		outcome := contract.Outcome{DecisionID: p.ID, Success: new(rng.Float64() < proofChance), Cost: new(roleCost * float64(len(p.Roles)))}
		if _, err := sidecar.Outcome(ctx, outcome); err != nil {
			return err
		}
	}
	for _, k := range slices.Backward(kinds[:]) {
		for _, backbone := range []string{largeModel, smallModel} {
			if _, err := plan(k, backbone); err != nil {
				return err
			}
		}
	}
	return nil
}
