package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"cadmas/core/mask"
	"cadmas/internal/contract"
	"cadmas/internal/lab/audit"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/replay"
	"cadmas/internal/spelling"
)

// taught is what a run of teach did.
type taught struct {
	Namespace string `json:"namespace"`
	Outcomes  int    `json:"outcomes"`
	// Duplicates were learned before. Unlearned were refused, and Reasons counts those by cause.
	Duplicates int            `json:"duplicates"`
	Unlearned  int            `json:"unlearned"`
	Reasons    map[string]int `json:"reasons,omitempty"`
	Agents     []string       `json:"agents"`
	Notes      []string       `json:"notes,omitempty"`
}

// logged is an outcome and the line that it came from. Its JSON is the outcome's.
type logged struct {
	line int
	contract.Outcome
}

// teaching is the flags of teach.
type teaching struct {
	remote   *remote
	recorded *recording
	asJSON   *bool
	dryRun   bool
}

func teachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "teach {FILE... | --jaeger URL}",
		Short: "Teach a running sidecar what a production log or recorded traces say",
		Long: `Teach a running sidecar what a production log or recorded traces say, oldest first.

A log is one file of JSON Lines or a spreadsheet's CSV. A row has a text and either
an agent and its score or, for triage, a resolver. A column such as occurred_at says
when. docs/guides/replay.md describes the columns. Traces are whatever audit reads.

All is checked before anything is sent, and what the sidecar has had counts once.`,
		Example: `  sidecar teach runs.csv --dry-run
  sidecar teach tickets.csv --namespace support
  sidecar teach examples/traces.jsonl`,
	}
	t := teaching{remote: remoteFlags(cmd), recorded: recordedFlags(cmd), asJSON: jsonFlag(cmd)}
	cmd.Flags().BoolVar(&t.dryRun, "dry-run", false, "print the requests as JSON Lines instead of sending them")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		switch {
		case t.recorded.jaeger.URL != "" || anyFile(paths, audit.Recognizes):
			return t.conversations(cmd, paths)
		case len(paths) != 1:
			return errors.New("name one log to learn from, or files of traces")
		}
		return t.log(cmd, paths[0])
	}
	return cmd
}

// anyFile reports whether one of the paths is a file of some kind. It passes over a
// pipe, which could not be read again once it had been looked at.
func anyFile(paths []string, isOfKind func(path string) bool) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && isOfKind(path)
	})
}

func (t teaching) log(cmd *cobra.Command, path string) error {
	outcomes, notes, err := readOutcomes(path, t.remote.namespace)
	if err != nil {
		return err
	}
	printNotes(cmd, path, notes)
	if t.dryRun {
		return printLines(cmd, outcomes)
	}
	result, err := teach(cmd, t.remote, outcomes)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if result.Notes = notes; *t.asJSON {
		err = printJSON(cmd, result)
	} else {
		result.print(cmd)
	}
	if err == nil && result.Unlearned > 0 {
		err = fmt.Errorf("%s: %d of %d outcomes were not learned", path, result.Unlearned, len(outcomes))
	}
	return err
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
	shift := zoneShift(outcomes[len(outcomes)-1].OccurredAt.Value(), log.Zoneless)
	if shift > 0 {
		notes = append(notes, fmt.Sprintf("Its times name no zone and are ahead of UTC, so took them for UTC+%g.", shift.Hours()))
	}
	repeats := map[[sha256.Size]byte]int{}
	for i := range outcomes {
		o := &outcomes[i]
		written := o.OccurredAt
		if shift > 0 {
			o.OccurredAt = contract.TimeOf(written.Value().Add(-shift))
		}
		if err := o.check(); err != nil {
			return nil, nil, fmt.Errorf("%s: line %d: %w", path, o.line, err)
		}
		// The id follows from the row and not from its place, so that it is the same
		// in a log that has grown or been sorted. Equal rows are numbered.
		content, _ := json.Marshal([]any{o.ID, mask.Masker{}.Text(o.Task.Text), o.Task.Skill, o.Task.Context, o.Agent, o.Score, o.From, written}) // check has passed it
		sum := sha256.Sum256(content)
		repeats[sum]++
		o.Namespace, o.ID = namespace, fmt.Sprintf("%s%x-%d", contract.TaughtPrefix, sum[:16], repeats[sum])
	}
	return outcomes, notes, nil
}

// zoneShift returns the least number of hours by which a log's zone must be east
// of UTC for its newest time to be past. The rows keep their order either way.
func zoneShift(newest time.Time, zoneless bool) time.Duration {
	const farthestEast = 14 * time.Hour
	if ahead := time.Until(newest); zoneless && ahead > 0 && ahead < farthestEast {
		return ahead.Truncate(time.Hour) + time.Hour
	}
	return 0
}

// check finds what the sidecar would refuse. The id is still the log's own.
func (o logged) check() error {
	o.ID = ""
	if body, err := json.Marshal(o.Outcome); err != nil || len(body) > contract.MaxRequestBytes-2*contract.MaxNameBytes {
		return cmp.Or(err, fmt.Errorf("is larger than the limit of %d bytes; shorten its text", contract.MaxRequestBytes))
	}
	if time.Until(o.OccurredAt.Value()) > time.Minute {
		return fmt.Errorf("happened in the future, at %s; check its zone, and the order of day and month", o.OccurredAt)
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
		o := contract.Outcome{ID: r.Task.ID, Task: new(replay.Options{}.Request(r.Task)), Agent: r.Agent, Score: new(r.Task.Outcomes[r.Agent]), OccurredAt: occurredAt(r.Time)}
		if cost, known := r.Task.Costs[r.Agent]; known {
			o.Cost = &cost
		}
		if tokens, err := strconv.ParseUint(r.Task.Metadata["tokens"], 10, 32); err == nil && len(r.Task.Outcomes) == 1 {
			o.Tokens = new(float64(tokens))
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

// respell gives each agent the Unicode form under which the sidecar knows it. It
// refuses a name that differs in another small way, since what it taught would never be used.
func respell(outcomes []logged, agents []contract.Agent) error {
	same, alike := map[string]string{}, map[string]string{}
	for _, a := range agents {
		same[spelling.Name(a.Name)], alike[spelling.Key(a.Name)] = a.Name, a.Name
	}
	for i := range outcomes {
		o := &outcomes[i]
		if name := alike[spelling.Key(o.Agent)]; name != "" && same[o.Agent] == "" {
			return fmt.Errorf("line %d: the sidecar knows %q as %q; spell it so in the file", o.line, o.Agent, name)
		}
		o.Agent, o.From, o.Proposed = cmp.Or(same[o.Agent], o.Agent), cmp.Or(same[o.From], o.From), cmp.Or(same[o.Proposed], o.Proposed)
		for k, name := range o.Specialists {
			o.Specialists[k] = cmp.Or(same[name], name)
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
		err = respell(outcomes, registry.Agents)
	}
	if err != nil {
		return taught{}, err
	}
	step, done := progress("teaching", len(outcomes))
	defer done()
	result, agents := taught{Namespace: contract.NamespaceOf(remote.namespace), Reasons: map[string]int{}}, map[string]bool{}
	for i, o := range outcomes {
		receipt, err := sidecar.Outcome(cmd.Context(), o.Outcome)
		switch {
		case contract.BeyondHorizon.Is(err) || contract.OutcomeConflict.Is(err):
			result.Unlearned++
			result.Reasons[err.Error()]++
		case err != nil && i == 0:
			return result, fmt.Errorf("line %d: %w", o.line, err)
		case err != nil:
			return result, fmt.Errorf("line %d, after %s: %w. Run the command again to send the rest", o.line, counted(i, "outcome"), err)
		case receipt.Duplicate:
			result.Duplicates++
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
	for _, reason := range slices.Sorted(maps.Keys(t.Reasons)) {
		fmt.Fprintf(out, "It did not learn %s: %s.\n", counted(t.Reasons[reason], "outcome"), reason)
	}
	fmt.Fprintf(out, "Your program must use the same names, such as %q.\n", t.Agents[0])
}
