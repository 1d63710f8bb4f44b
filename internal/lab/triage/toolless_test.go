// The race detector already sees these files played with their tools.
//go:build !race

package triage_test

import (
	"slices"
	"testing"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/lab/triage"
)

func TestPlantedWrongTurnsAreFoundInTeamsWithoutTools(t *testing.T) {
	eachPublic(t, []string{"english-sticky", "chinese-sticky"}, []string{"english-hub", "chinese-hub"}, func(t *testing.T, log triage.Log) {
		for i := range log.Conversations {
			steps := &log.Conversations[i].Steps
			steps.Steps = slices.DeleteFunc(steps.Steps, func(s contract.ConversationStep) bool { return s.Type == conversation.Tool })
		}
		wantScore(t, watch(t, log), 0.9, 0.9)
	})
}
