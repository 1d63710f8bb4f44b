package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
)

// taught is what a run of teach did.
type taught struct {
	Namespace string `json:"namespace"`
	Outcomes  int    `json:"outcomes"`
	// Duplicates were known already, and Unlearned were stored while learning was off.
	Duplicates int      `json:"duplicates"`
	Unlearned  int      `json:"unlearned"`
	Agents     []string `json:"agents"`
	Notes      []string `json:"notes,omitempty"`
}

// logged is an outcome and the line that it came from.
type logged struct {
	line int
	contract.Outcome
}

func teachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "teach FILE",
		Short: "Teach a running sidecar what a production log says",
		Long: `Teach a running sidecar what a production log says, oldest row first.

FILE is JSON Lines or a spreadsheet's CSV. A row has a text and either an agent
and its score or, for triage, a resolver. A column such as occurred_at says when.
The whole file is checked before anything is sent, and rows that the sidecar has
had already count once. docs/guides/replay.md describes the columns.`,
		Example: `  sidecar teach runs.csv --dry-run
  sidecar teach tickets.csv --namespace support`,
		Args: cobra.MaximumNArgs(1),
	}
	remote, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the outcomes as JSON Lines instead of sending them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name the log to learn from")
		}
		outcomes, notes, err := readOutcomes(args[0], remote.namespace)
		if err != nil {
			return err
		}
		printNotes(cmd, args[0], notes)
		if *dryRun {
			out := json.NewEncoder(dataOutput(cmd))
			for _, o := range outcomes {
				err = cmp.Or(err, out.Encode(o.Outcome))
			}
			return err
		}
		result, err := teach(cmd, remote, outcomes)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if result.Notes = notes; *asJSON {
			return printJSON(cmd, result)
		}
		result.print(cmd)
		return nil
	}
	return cmd
}

// printNotes says what was inferred about a file, and what was left out of it.
func printNotes(cmd *cobra.Command, path string, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", path, note)
	}
}

// readOutcomes returns a log as valid outcomes, oldest first.
func readOutcomes(path, namespace string) (outcomes []logged, notes []string, err error) {
	log, err := dataset.ReadLog(path)
	if err != nil {
		return nil, nil, err
	}
	outcomes, notes = messageOutcomes(log.Messages)
	outcomes, notes = append(outcomes, runOutcomes(log.Runs)...), append(log.Notes, notes...)
	if outcomes[0].OccurredAt == "" {
		notes = append(notes, "No column says when, so every row counts as happening now, in the file's order. Name one occurred_at.")
	}
	repeats := map[[sha256.Size]byte]int{}
	for i := range outcomes {
		o := &outcomes[i]
		if err := o.check(); err != nil {
			return nil, nil, fmt.Errorf("%s: line %d: %w", path, o.line, err)
		}
		// The id follows from the row and not from its place, so that it is the same
		// in a log that has grown or been sorted. Equal rows are numbered.
		content, _ := json.Marshal([]any{o.ID, o.Task.Text, o.Task.Skill, o.Task.Context, o.Agent, o.Score, o.From, o.OccurredAt}) // check has passed it
		sum := sha256.Sum256(content)
		repeats[sum]++
		o.Namespace, o.ID = namespace, fmt.Sprintf("teach-%x-%d", sum[:16], repeats[sum])
	}
	return outcomes, notes, nil
}

// check finds what the sidecar would refuse. The id is still the log's own.
func (o logged) check() error {
	o.ID = ""
	if body, err := json.Marshal(o.Outcome); err != nil || len(body) > contract.MaxRequestBytes-2*contract.MaxNameBytes {
		return cmp.Or(err, fmt.Errorf("is larger than the limit of %d bytes; shorten its text", contract.MaxRequestBytes))
	}
	if time.Until(o.OccurredAt.Value()) > 24*time.Hour {
		return fmt.Errorf("happened in the future, at %s; check the order of day and month", o.OccurredAt)
	}
	return o.Validate()
}

func occurredAt(at time.Time) contract.Time {
	if at.IsZero() {
		return ""
	}
	return contract.TimeOf(at)
}

func runOutcomes(runs []dataset.Run) (outcomes []logged) {
	for _, r := range runs {
		task := contract.Task{Text: r.Task.Text, Skill: r.Task.Skill, Context: r.Task.Context, Metadata: map[string]any{}}
		for name, value := range r.Task.Metadata {
			task.Metadata[name] = value
		}
		o := contract.Outcome{ID: r.Task.ID, Task: &task, Agent: r.Agent, Score: new(r.Task.Outcomes[r.Agent]), OccurredAt: occurredAt(r.Time)}
		if cost, known := r.Task.Costs[r.Agent]; known {
			o.Cost = &cost
		}
		outcomes = append(outcomes, logged{r.Line, o})
	}
	return outcomes
}

func messageOutcomes(messages []dataset.Message) (outcomes []logged, notes []string) {
	specialists, triages := dataset.Specialists(messages), map[string]bool{}
	for _, m := range messages {
		for triage := range m.Proposals {
			triages[triage] = true
		}
	}
	triage := ""
	if len(triages) == 1 {
		triage = slices.Collect(maps.Keys(triages))[0]
	} else if len(triages) > 1 {
		notes = append(notes, "Left out the proposals, which come from several triages. Keep only the column of the one in production.")
	}
	for _, m := range messages {
		if m.Resolver != "" {
			outcomes = append(outcomes, logged{m.Line, contract.Outcome{
				ID: m.ID, Task: &contract.Task{Text: m.Text}, Agent: m.Resolver, Status: contract.Finished, OccurredAt: occurredAt(m.Time),
				Specialists: specialists[m.From], From: m.From, Proposed: m.Proposals[triage],
			}})
		}
	}
	if left := len(messages) - len(outcomes); left > 0 {
		notes = append(notes, fmt.Sprintf("Left out %s that nobody resolved.", counted(left, "message")))
	}
	return outcomes, notes
}

// checkSpelling refuses a name that only its letter case sets apart from an
// agent's. What it taught would never be used.
func checkSpelling(outcomes []logged, agents []contract.Agent) error {
	known, byLowerCase := map[string]bool{}, map[string]string{}
	for _, a := range agents {
		known[a.Name], byLowerCase[strings.ToLower(a.Name)] = true, a.Name
	}
	for _, o := range outcomes {
		if name, alike := byLowerCase[strings.ToLower(o.Agent)]; alike && !known[o.Agent] {
			return fmt.Errorf("line %d: the sidecar knows %q as %q; spell it so in the file, since letter case tells agents apart", o.line, o.Agent, name)
		}
	}
	return nil
}

// teach sends one outcome at a time, since their order is part of what they teach.
func teach(cmd *cobra.Command, remote *remote, outcomes []logged) (taught, error) {
	sidecar := remote.client()
	defer sidecar.Close()
	registry, err := sidecar.Agents(cmd.Context(), remote.namespace)
	if err == nil {
		err = checkSpelling(outcomes, registry.Agents)
	}
	if err != nil {
		return taught{}, err
	}
	step, done := progress("teaching", len(outcomes))
	defer done()
	result, agents := taught{Namespace: cmp.Or(remote.namespace, contract.DefaultNamespace)}, map[string]bool{}
	for i, o := range outcomes {
		receipt, err := sidecar.Outcome(cmd.Context(), o.Outcome)
		switch {
		case err != nil && i == 0:
			return result, fmt.Errorf("line %d: %w", o.line, err)
		case err != nil:
			return result, fmt.Errorf("line %d, after %s: %w. Run the command again to send the rest", o.line, counted(i, "outcome"), err)
		case receipt.Duplicate:
			result.Duplicates++
		case o.Score != nil && !slices.ContainsFunc(receipt.Credits, func(c contract.Credit) bool { return c.Learned }):
			result.Unlearned++
		default:
			result.Outcomes++
		}
		agents[o.Agent] = true
		step()
	}
	result.Agents = slices.Sorted(maps.Keys(agents))
	return result, nil
}

func (t taught) print(cmd *cobra.Command) {
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Taught namespace %q %s about %s.\n", t.Namespace, counted(t.Outcomes, "new outcome"), counted(len(t.Agents), "agent"))
	if t.Duplicates > 0 {
		fmt.Fprintf(out, "It already had %s.\n", counted(t.Duplicates, "outcome"))
	}
	if t.Unlearned > 0 {
		fmt.Fprintf(out, "It stored %s without learning, as it does while learning is off.\n", counted(t.Unlearned, "outcome"))
	}
	fmt.Fprintf(out, "Your program must use the same names, such as %q.\n", t.Agents[0])
}
