package main

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"cadmas/core/mask"
	"cadmas/internal/contract"
	"cadmas/internal/lab/audit"
)

// stepsInRequest keeps a request within the limit on its size, unless its texts are huge.
const stepsInRequest = 100

// taughtSteps is what a run of teach did with conversations.
type taughtSteps struct {
	Conversations int `json:"conversations"`
	Steps         int `json:"steps"`
	// Duplicates are the conversations that had no new step.
	Duplicates int `json:"duplicates"`
}

// conversations teaches what audit reads.
func (t teaching) conversations(cmd *cobra.Command, paths []string) error {
	input, err := t.recorded.read(cmd, paths, mask.Masker{})
	if err != nil {
		return err
	}
	for _, note := range input.Traces.Notes {
		cmd.PrintErrf("%s: %s\n", counted(note.Traces, "trace"), note.Detail)
	}
	requests, err := stepRequests(input, t.remote.namespace)
	if err != nil {
		return err
	}
	if t.dryRun {
		for conversation := range requests {
			err = cmp.Or(err, printLines(cmd, conversation))
		}
		return err
	}
	sidecar := t.remote.client()
	defer sidecar.Close()
	step, done := progress("teaching", input.Len())
	defer done()
	var result taughtSteps
	for conversation := range requests {
		before := result.Steps
		for _, part := range conversation {
			receipt, err := sidecar.Steps(cmd.Context(), part)
			if err != nil {
				return fmt.Errorf("session %q, after %s: %w", part.Session, counted(result.Conversations, "new conversation"), err)
			}
			result.Steps += receipt.Stored
		}
		if step(); result.Steps > before {
			result.Conversations++
		} else {
			result.Duplicates++
		}
	}
	if *t.asJSON {
		return printJSON(cmd, result)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Taught %s, with %s.\n", counted(result.Conversations, "new conversation"), counted(result.Steps, "step"))
	if result.Duplicates > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "It already had %s. If a reset has since forgotten what they taught, teach them to a new namespace.\n", counted(result.Duplicates, "conversation"))
	}
	return nil
}

// stepRequests checks every conversation, and yields the requests for each.
func stepRequests(input *audit.Input, namespace string) (iter.Seq[[]contract.Steps], error) {
	requests := func(yield func([]contract.Steps) bool) {
		for whole := range input.All() {
			var parts []contract.Steps
			for steps := range slices.Chunk(whole.Steps, stepsInRequest) {
				parts = append(parts, contract.Steps{
					Namespace: cmp.Or(namespace, whole.Namespace), Session: whole.Session, Specialists: whole.Specialists, Steps: steps, Taught: true,
				})
			}
			if !yield(parts) {
				return
			}
		}
	}
	for conversation := range requests {
		for _, part := range conversation {
			if err := part.Validate(); err != nil {
				return nil, fmt.Errorf("session %q: %w", part.Session, err)
			}
		}
	}
	return requests, nil
}
