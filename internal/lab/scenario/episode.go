package scenario

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
)

const (
	// skill is the one skill of every simulated task.
	skill = "task"
	// anyContext is the context of a world that names none.
	anyContext = "any"
)

// member is one agent of the team.
type member struct {
	agent
	name string
}

func (w World) members() []member {
	var all []member
	for _, name := range keys(w.Agents) {
		a := w.Agents[name]
		if a.Count == nil {
			all = append(all, member{a, name})
			continue
		}
		for i := range *a.Count {
			all = append(all, member{a, fmt.Sprint(name, "-", i+1)})
		}
	}
	return all
}

// contexts returns the contexts that are declared or, failing that, those that the agents' rates name.
func (w World) contexts() []string {
	if len(w.Contexts) > 0 {
		return keys(w.Contexts)
	}
	named := map[string]float64{}
	for _, a := range w.Agents {
		maps.Copy(named, a.Success.each)
	}
	if len(named) == 0 {
		return []string{anyContext}
	}
	return keys(named)
}

func (w World) labels(context string, part int) contract.Labels {
	labels := contract.Labels{}
	if declared := w.Contexts[context]; declared != nil {
		maps.Copy(labels, declared)
	} else if context != anyContext {
		labels["kind"] = context
	}
	if w.Split > 1 {
		labels["part"] = fmt.Sprint(part + 1)
	}
	return labels
}

func (w World) weight(context string) float64 {
	if len(w.Mix) == 0 {
		return 1
	}
	return w.Mix[context]
}

func (w World) scores(context string) bool {
	return len(w.Scored) == 0 || slices.Contains(w.Scored, context)
}

func (w World) lessons(a agent, context string) int { return mapOr(a.Warmup, w.Warmup)[context] }

// Episode draws the tasks and outcomes of one seed.
func (w World) Episode(seed uint64) episode.Episode {
	d := draw{World: w, team: w.members(), names: w.contexts(), offsets: map[string][]float64{}}
	e := episode.Episode{Seed: seed, Delay: w.Delay}
	rng := episode.Stream(seed, "team")
	for _, m := range d.team {
		e.Team = append(e.Team, episode.Member{Name: m.name, Declared: m.declared()})
		for _, context := range d.names {
			d.offsets[context] = append(d.offsets[context], m.Spread*(2*rng.Float64()-1))
		}
	}
	holder := episode.Holders(w.From, e.Team, seed)
	e.Warmup = d.warmup(episode.Stream(seed, "warm-up"), holder)
	e.Steps = d.steps(episode.Stream(seed, "tasks"), holder)
	return e
}

func (a agent) declared() *contract.Agent {
	if !a.Generalist && a.Confidence == nil {
		return nil
	}
	var declared contract.Agent
	if a.Generalist {
		declared.Skills = []string{contract.AnySkill}
	}
	if a.Confidence != nil {
		declared.Confidence = contract.Confidence{{Value: a.Confidence}}
	}
	return &declared
}

// draw is a world under one seed. It takes as many random numbers whatever
// the noise, so cases that differ in it alone meet the same luck.
type draw struct {
	World
	team    []member
	names   []string
	offsets map[string][]float64
}

func (d draw) warmup(rng *rand.Rand, holder func() string) []episode.Lesson {
	var lessons []episode.Lesson
	for i, m := range d.team {
		for at, context := range d.names {
			for range d.lessons(m.agent, context) {
				lesson := episode.Lesson{Task: d.task(rng, at), Agent: m.name, Observer: holder(), Score: d.outcome(rng, d.rate(i, context, 0))}
				if lesson.Observer == episode.Previous {
					lesson.Observer = m.name
				}
				lessons = append(lessons, lesson)
			}
		}
	}
	rng.Shuffle(len(lessons), func(i, j int) { lessons[i], lessons[j] = lessons[j], lessons[i] })
	return lessons
}

func (d draw) steps(rng *rand.Rand, holder func() string) []episode.Step {
	var weights, costs []float64
	for _, context := range d.names {
		weights = append(weights, d.weight(context))
	}
	for _, m := range d.team {
		if m.Cost != nil {
			costs = append(costs, *m.Cost)
		}
	}
	mix := distuv.NewCategorical(weights, rng)
	steps := make([]episode.Step, d.Tasks)
	for t := range steps {
		at := int(mix.Rand())
		step := episode.Step{
			Task: d.task(rng, at), Context: d.names[at], From: holder(), Proposed: d.Proposed, Costs: costs,
			Unjudged: rng.Float64() >= *d.Judged, Unscored: !d.scores(d.names[at]),
		}
		for i := range d.team {
			rate := d.rate(i, step.Context, t)
			step.Rates, step.Scores = append(step.Rates, rate), append(step.Scores, d.outcome(rng, rate))
		}
		best := slices.Max(step.Rates)
		for _, rate := range step.Rates {
			step.Regrets = append(step.Regrets, best-rate)
		}
		steps[t] = step
	}
	return steps
}

// task returns a task of a context, as a tagger that may err would tag it.
func (d draw) task(rng *rand.Rand, at int) contract.Task {
	wrong, other, part := rng.Float64() < d.Mistagged, rng.Float64(), rng.Float64()
	if wrong {
		at = (at + 1 + int(other*float64(len(d.names)-1))) % len(d.names)
	}
	return contract.Task{Skill: skill, Context: d.labels(d.names[at], int(part*float64(d.Split)))}
}

func (d draw) rate(member int, context string, task int) float64 {
	return min(max(d.team[member].rate(context, task)+d.offsets[context][member], 0), 1)
}

func (d draw) outcome(rng *rand.Rand, rate float64) float64 {
	if rng.Float64() < rate+d.Noise*(2*rng.Float64()-1) {
		return 1
	}
	return 0
}
