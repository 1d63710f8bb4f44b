package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/lab/episode"
)

// An episode is held in memory, with a few numbers for each task and agent.
const (
	maxAgents = 1000
	maxDraws  = 5_000_000
	maxTasks  = 200_000
)

func (w World) validate() error {
	contexts := w.contexts()
	for _, name := range keys(w.Agents) {
		if err := w.Agents[name].validate(contexts); err != nil {
			return fmt.Errorf("agent %q: %w", name, err)
		}
	}
	if err := cmp.Or(
		within("seeds", w.Seeds, 1, episode.MaxSeeds), within("tasks", w.Tasks, 1, maxTasks),
		within("split", w.Split, 1, 1000), within("delay", w.Delay, 0, maxTasks),
		fraction("noise", w.Noise), fraction("mistagged", w.Mistagged), fraction("judged", *w.Judged),
		warmup(w.Warmup, contexts), known("scored", contexts, w.Scored...), known("mix", contexts, keys(w.Mix)...),
	); err != nil {
		return err
	}
	if !slices.Contains(episode.Metrics, w.Measure) {
		return fmt.Errorf("measure is %q; use one of %v", w.Measure, episode.Metrics)
	}
	for _, name := range keys(w.Published) {
		if figure := w.Published[name]; math.IsNaN(figure) || math.IsInf(figure, 0) {
			return fmt.Errorf("published gives %q as %v; use a number", name, figure)
		}
	}
	return cmp.Or(w.validateContexts(contexts), w.validateTeam(contexts))
}

func (w World) validateContexts(contexts []string) error {
	scored := false
	for _, name := range contexts {
		if _, err := core.NewContext(w.labels(name, 0)); err != nil {
			return fmt.Errorf("the context %q %w", name, err)
		}
		weight := w.weight(name)
		if !(weight >= 0 && weight < math.MaxFloat32) {
			return fmt.Errorf("mix gives %q as %v; use a weight of 0 or more", name, weight)
		}
		scored = scored || weight > 0 && w.scores(name)
	}
	if !scored {
		return errors.New("no task would be scored; give a scored context a weight above 0 in mix")
	}
	if w.Mistagged > 0 && len(contexts) < 2 {
		return errors.New("mistagged needs two contexts or more; add one, or remove it")
	}
	return nil
}

func (w World) validateTeam(contexts []string) error {
	var names []string
	lessons, costed := 0, 0
	for _, m := range w.members() {
		if slices.Contains(names, m.name) || strings.TrimSpace(m.name) == "" {
			return fmt.Errorf("the agent name %q is empty or taken; give each agent its own", m.name)
		}
		if names = append(names, m.name); len(names) > maxAgents {
			return fmt.Errorf("there are over %d agents; use fewer", maxAgents)
		}
		for _, context := range contexts {
			lessons += w.lessons(m.agent, context)
		}
		if m.Cost != nil {
			costed++
		}
	}
	switch {
	case len(names) == 0:
		return errors.New("there are no agents; add some, as in agents: {fast: {success: 0.6}, careful: {success: 0.8}}")
	case len(names)*w.Tasks > maxDraws || lessons > maxTasks:
		return fmt.Errorf("the limits are %d for agents times tasks, and %d for the whole warm-up; use fewer", maxDraws, maxTasks)
	case costed > 0 && costed < len(names):
		return errors.New("only some agents have a cost; give one to all or to none")
	case w.Proposed != "" && !slices.Contains(names, w.Proposed):
		return fmt.Errorf("proposed: %q is not one of the agents; name one", w.Proposed)
	}
	if err := episode.CheckHolder(w.From, names); err != nil {
		return fmt.Errorf("from: %w", err)
	}
	return nil
}

func warmup(counts map[string]int, contexts []string) error {
	for _, context := range keys(counts) {
		if err := cmp.Or(known("warmup", contexts, context), within("warmup", counts[context], 0, maxTasks)); err != nil {
			return err
		}
	}
	return nil
}

func known(key string, contexts []string, names ...string) error {
	for _, name := range names {
		if !slices.Contains(contexts, name) {
			return fmt.Errorf("%s names the context %q; use one of %s", key, name, strings.Join(contexts, ", "))
		}
	}
	return nil
}

func fraction(key string, value float64) error {
	if value >= 0 && value <= 1 {
		return nil
	}
	return fmt.Errorf("%s is %v; use a number from 0 to 1", key, value)
}

func within(key string, value, least, most int) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s is %d; use a number from %d to %d", key, value, least, most)
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
