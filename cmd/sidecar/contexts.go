package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/lab/contexts"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/replay"
	"cadmas/internal/lab/report"
	"cadmas/internal/plugin/host"
	"cadmas/internal/service"
)

// checking is the flags of contexts.
type checking struct {
	remote  *remote
	config  string
	taggers []string
	options replay.Options
	limit   int
}

func contextsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "contexts [FILE]",
		Short: "See how a tagger sorts your tasks, and whether its contexts help",
		Long: `See how a tagger sorts your tasks, and whether its contexts help to choose an agent.

FILE holds tasks in a format that replay or teach reads, with or without scores.
Without one, the tasks are a running sidecar's recent decisions.`,
		Example: `  sidecar contexts examples/made-up-outcomes.csv
  sidecar contexts outcomes.csv --tagger regex --tagger ./support
  sidecar contexts --namespace support --tagger cadmas.yaml`,
		Args: cobra.MaximumNArgs(1),
	}
	c, flags := checking{remote: remoteFlags(cmd)}, cmd.Flags()
	configFlag(cmd, &c.config, "as for serve")
	flags.StringArrayVar(&c.taggers, "tagger", nil, "a bundled tagger's `name`, a program or a YAML file of settings; give two to compare them")
	flags.StringVar((*string)(&c.options.Tags), "tags", "", "`source` of skills and contexts: file, tagger or both; by default both, and with --tagger the tagger")
	flags.StringSliceVar(&c.options.Labels, "label", nil, "take a task's context from this metadata `field`")
	flags.StringArrayVar(&c.options.Agents, "agent", nil, "compare only the agent with this `name`; repeat it for each")
	flags.IntVar(&c.limit, "limit", 5000, "read at most this `number` of decisions")

	return answering(cmd, func(args []string) (result report.Contexts, _ error) {
		switch {
		case c.limit < 1:
			return result, errors.New("--limit must be at least 1")
		case len(c.taggers) > 2:
			return result, errors.New("--tagger is given more than twice; compare two at a time")
		case len(args) > 0 && (flags.Changed("url") || flags.Changed("namespace")):
			return result, errors.New("name either a file or a running sidecar")
		case c.taggers != nil:
			c.options.Tags = cmp.Or(c.options.Tags, replay.Tagger)
		}
		all, err := c.analyse(cmd, args)
		if err != nil {
			return result, err
		}
		if result.Analysis = all[0]; len(all) > 1 {
			result.Second, result.Difference = &all[1], all[1].Over(all[0])
		}
		return result, nil
	}, report.WriteContexts)
}

func (c checking) analyse(cmd *cobra.Command, paths []string) (all []contexts.Analysis, err error) {
	var file dataset.File
	if len(paths) > 0 {
		file, err = dataset.LoadAny(paths[0])
		printNotes(cmd, paths[0], file.Notes)
	} else {
		var tagged []contexts.Task
		if tagged, err = c.history(cmd); err == nil && c.taggers == nil && !cmd.Flags().Changed("config") {
			return []contexts.Analysis{contexts.Analyse("The sidecar's own tags", tagged)}, nil
		}
		for _, t := range tagged {
			file.Tasks = append(file.Tasks, dataset.Task{Text: t.Text, Outcomes: t.Scores})
		}
	}
	if err == nil {
		err = c.options.Check(file.Tasks)
	}
	if err != nil {
		return nil, err
	}
	if c.taggers == nil {
		c.taggers = []string{""}
	}
	for _, tagger := range c.taggers {
		analysis, err := c.tag(cmd, tagger, file.Tasks)
		if err != nil {
			return nil, err
		}
		all = append(all, analysis)
	}
	return all, nil
}

// tag has the service tag each task in a dry run, as it would a handoff's.
func (c checking) tag(cmd *cobra.Command, name string, tasks []dataset.Task) (none contexts.Analysis, err error) {
	isSettings := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name))
	if isSettings {
		c.config = name
	}
	settings, err := loadSettings(c.config)
	if err != nil {
		return none, err
	}
	if name != "" && !isSettings && name != settings.Tagger.Plugin {
		settings.Tagger = host.TaggerSettings{Settings: host.Settings{Plugin: name}}
	}
	step, done := progress("tagging", len(tasks))
	defer done()
	tagged, asked := make([]contexts.Task, len(tasks)), false
	err = withTagger(cmd, settings, func(router *service.Service) error {
		for i, t := range tasks {
			d, err := router.Handoff(cmd.Context(), contract.Handoff{Task: new(c.options.Request(t)), DryRun: true})
			if err = cmp.Or(err, cmd.Context().Err()); err != nil {
				return fmt.Errorf("tag task %q: %w", t.ID, err)
			}
			tagged[i], asked = contexts.TaskOf(d, t.Text, c.chosenAgents(t.Outcomes)), asked || d.Tag.Source != contract.TagGiven
			step()
		}
		return nil
	})
	if err != nil {
		return none, err
	}
	if !asked {
		return contexts.Analyse("The file's own tags", tagged), nil
	}
	return contexts.Analyse(cmp.Or(name, settings.Tagger.Plugin), tagged), nil
}

func (c checking) chosenAgents(scores map[string]float64) map[string]float64 {
	maps.DeleteFunc(scores, func(agent string, _ float64) bool {
		return c.options.Agents != nil && !slices.Contains(c.options.Agents, agent)
	})
	return scores
}

// history returns a sidecar's recent tasks, each with the score that it learned
// from. A later attempt is left out, since it got a task that others had failed.
func (c checking) history(cmd *cobra.Command) (tasks []contexts.Task, err error) {
	err = c.remote.eachDecision(cmd, func(d contract.Record) bool {
		scores := map[string]float64{}
		for _, o := range d.Outcomes {
			if o.Learned && o.Score != nil && !o.Retracted && !o.Replaced {
				scores = map[string]float64{o.Agent: *o.Score}
			}
		}
		if len(d.Failed) == 0 && (d.Text != "" || c.taggers == nil) {
			tasks = append(tasks, contexts.TaskOf(d.Decision, d.Text, c.chosenAgents(scores)))
		}
		return len(tasks) < c.limit
	})
	if err == nil && len(tasks) == 0 {
		return nil, fmt.Errorf("namespace %q has no decisions to tag, or does not keep their texts; check --namespace, or name a file", contract.NamespaceOf(c.remote.namespace))
	}
	return tasks, err
}
