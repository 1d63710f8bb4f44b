package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/report"
	"cadmas/internal/lab/triage"
	"cadmas/internal/service"
)

func (r replaying) replayConversations(cmd *cobra.Command, paths []string, accuracy float64) error {
	if err := checkFlags(cmd, "a file of conversations"); err != nil {
		return err
	}
	settings, err := r.settings()
	if err != nil {
		return err
	}
	logs, steps := make([]triage.Log, len(paths)), 0
	for i, path := range paths {
		if logs[i], err = triage.ReadLog(path); err != nil {
			return err
		}
		steps += len(logs[i].Conversations) + len(logs[i].Steerable())
	}
	step, done := progress("reading", steps)
	defer done()
	result := report.NewConversations()
	for _, log := range logs {
		var sidecars [2]*service.Service
		for i := range sidecars {
			if sidecars[i], err = triage.NewSidecar(settings.Service, r.seed); err != nil {
				return err
			}
		}
		scores, err := log.Watch(cmd.Context(), sidecars[0], step)
		if err != nil {
			return fmt.Errorf("%s: %w", log.Name, err)
		}
		steerer := triage.Steerer{Sidecar: sidecars[1], Accuracy: accuracy, Random: episode.Stream(r.seed, "triage"), Progress: step}
		turns, err := steerer.Play(cmd.Context(), log.Steerable())
		if err != nil {
			return fmt.Errorf("%s: %w", log.Name, err)
		}
		result.Add(log.Name, scores, turns)
	}
	done()
	return r.print(cmd, result)
}
