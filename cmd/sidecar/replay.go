package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/replay"
	"cadmas/internal/lab/report"
	"cadmas/internal/lab/triage"
	"cadmas/internal/service"
	"cadmas/internal/sidecar"
	"cadmas/internal/transport/client"
)

// replaying is the flags of replay.
type replaying struct {
	*comparing
	settings sidecar.Settings
	options  replay.Options
	judge    replay.Judge
	remote
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Route recorded tasks, and see how well the sidecar would have done",
		Long: `Route recorded tasks from a cold start, revealing only the chosen agent's outcome.

FILE is JSON Lines or a spreadsheet's CSV with each agent's score on each task
or, for triage, with each request's text and resolver. It may also hold the steps
of conversations, whose wrong turns are then found. docs/guides/replay.md
describes them all. Nothing is stored unless --url is given.`,
		Example: `  sidecar replay examples/made-up-outcomes.csv
  sidecar replay examples/made-up-outcomes.csv --policy all --seeds 30 --html report.html
  sidecar replay examples/made-up-outcomes.csv --attempts 3 --false-pass 0.1
  sidecar replay examples/made-up-outcomes.csv --url ` + client.DefaultURL,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a file of recorded outcomes, such as examples/made-up-outcomes.csv")
			}
			return nil
		},
	}
	r := replaying{comparing: comparingFlags(cmd, "play this `number` of shuffled episodes, instead of one in the file's order")}
	flags := cmd.Flags()
	flags.StringArrayVar(&r.options.Agents, "agent", nil, "play only the agent with this `name`; repeat it for each")
	flags.UintVar(&r.options.Team, "team", 0, "draw a team of this `size` for each episode")
	flags.UintVar(&r.options.Tasks, "tasks", 0, "play at most this `number` of tasks in an episode")
	flags.StringVar((*string)(&r.options.Tags), "tags", string(replay.Both), "`source` of skills and contexts: file, tagger, or both with the file's first")
	flags.StringSliceVar(&r.options.Labels, "label", nil, "take a task's context from this metadata `field`")
	flags.UintVar(&r.options.Attempts, "attempts", 0, "judge each answer, and make up to this `number` of attempts at a task")
	flags.Float64Var(&r.judge.FalsePass, "false-pass", 0, "instead of the file's verdicts, use a judge that passes this `share` of wrong answers")
	flags.Float64Var(&r.judge.FalseFail, "false-fail", 0, "instead of the file's verdicts, use a judge that fails this `share` of right answers")
	flags.Float64Var(&r.options.PassMark, "pass-mark", 0, "count an outcome from this `score` up as a success, and any other as a failure")
	flags.Float64Var(&r.options.SuccessRuns, "success-runs", 0, "value a success at the cost of this `number` of runs of the team's best agent")
	flags.StringVar(&r.url, "url", "", "drive the running sidecar at this `address`; its token comes from CADMAS_TOKEN")
	flags.StringVarP(&r.namespace, "namespace", "n", "", "with --url, teach the namespace with this `name` instead of a new one")
	triageOptions := triageFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		switch r.settings, err = loadSettings(r.config); {
		case err != nil && r.url == "": // a running sidecar has its own
			return err
		case !(triageOptions.Accuracy >= 0 && triageOptions.Accuracy <= 1):
			return errors.New("--triage-accuracy must be from 0 to 1, such as 0.88")
		case anyFile(paths, triage.IsLog):
			return r.replayConversations(cmd, paths, triageOptions.Accuracy)
		case anyFile(paths, dataset.IsTriageLog):
			return r.replayTriage(cmd, paths, *triageOptions)
		}
		if err := r.checkTarget(cmd, paths); err != nil {
			return err
		}
		r.options.From, r.options.Shuffle = r.from, r.seeds > 0
		if flags.Changed("false-pass") || flags.Changed("false-fail") {
			r.options.Judge = &r.judge
		}
		sets, err := replay.Read(paths, r.options)
		if err != nil {
			return err
		}
		for i, set := range sets {
			printNotes(cmd, paths[i], set.FileNotes)
		}
		if r.url != "" {
			return r.drive(cmd, sets[0])
		}
		return r.inMemory(cmd, sets)
	}
	return cmd
}

func (r replaying) checkTarget(cmd *cobra.Command, paths []string) error {
	for _, name := range []string{"descriptions", "triage-accuracy"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for a log with a resolver column; leave it out", name)
		}
	}
	switch {
	case r.url == "" && (r.namespace != "" || cmd.Flags().Changed("url")):
		return errors.New("give the address of the sidecar with --url")
	case r.url == "":
		return nil
	case len(paths) > 1 || r.seeds > 1 || r.rivals != nil:
		return errors.New("--url plays one episode of one file; leave it out to compare over files, seeds or rivals")
	case r.policies != nil || cmd.Flags().Changed("config"):
		return errors.New("a running sidecar has its own policy and settings; give those to serve, or leave out --url")
	}
	return nil
}

func (r replaying) inMemory(cmd *cobra.Command, sets []*replay.Set) error {
	contenders, err := episode.Policies(r.settings.Service, r.policies)
	if err != nil {
		return err
	}
	err = withTagger(cmd, r.settings, func(router *service.Service) (err error) {
		for i := 0; i < len(sets) && err == nil; i++ {
			step, done := progress("tagging", sets[i].Len())
			err = sets[i].Tag(cmd.Context(), router, step)
			done()
		}
		return err
	})
	if err != nil {
		return err
	}
	var cases []episode.Case
	for _, set := range sets {
		cases = append(cases, set.Case(max(int(r.seeds), 1), contenders...))
	}
	comparisons, err := r.compare(cmd, cases)
	if err != nil {
		return err
	}
	return r.print(cmd, report.New("Replay of recorded outcomes", comparisons))
}

// drive never takes its namespace from the environment, where it may be that of real traffic.
func (r replaying) drive(cmd *cobra.Command, set *replay.Set) error {
	if r.namespace == "" {
		r.namespace = "replay-" + time.Now().Format("20060102-") + strings.ToLower(rand.Text()[:6])
	}
	router := r.client()
	defer router.Close()
	step, done := progress("routing", len(set.Episode(r.seed).Steps))
	comparison, decisions, err := set.Drive(cmd.Context(), episode.Player{Router: router, Namespace: r.namespace, Progress: step}, r.seed)
	done()
	if err != nil {
		return err
	}
	result := report.New("Replay of recorded outcomes", []episode.Comparison{comparison})
	result.Sidecar = &report.Sidecar{URL: r.url, Namespace: r.namespace, Decisions: decisions}
	return r.print(cmd, result)
}
