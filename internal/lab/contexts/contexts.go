// Package contexts tells whether a tagger's contexts help to choose an agent. They
// do only if the best agent changes with them, which is the question of section
// 5.6 of the CADMAS-CTX paper.
package contexts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"cadmas/core/mask"
	"cadmas/internal/contract"
)

const (
	// Small is the number of tasks below which a context is too small to learn from.
	Small = 30
	// Negligible is the gain, in points, below which contexts are not worth the slower learning.
	Negligible = 2

	examples      = 2
	exampleLength = 60
)

// Task is a tagged task, with the scores of the agents that ran it.
type Task struct {
	Text, Skill, Context string
	Untagged             bool
	Scores               map[string]float64
}

// TaskOf returns a task as a decision tagged it.
func TaskOf(d contract.Decision, text string, scores map[string]float64) Task {
	context, _ := d.Context.Parse("context") // a sidecar answers only with valid labels
	noSkill := d.Tag.Source == contract.TagTagger && d.Tag.Confidence == 0 && d.Skill == "general"
	return Task{text, d.Skill, context.String(), noSkill || d.Degraded, scores}
}

// Conclusion is what the data says of a tagger's contexts.
type Conclusion string

// The conclusions.
const (
	Help      Conclusion = "help"
	DoNotHelp Conclusion = "do_not_help"
	TooLittle Conclusion = "too_little_data"
	// Unknowable: the agents ran different tasks, so their scores cannot be compared.
	Unknowable Conclusion = "unknowable"
	NoScores   Conclusion = "no_scores"
)

// Analysis is what one tagger makes of some tasks.
type Analysis struct {
	Tagger string `json:"tagger"`
	Tasks  int    `json:"tasks"`
	// Untagged got no skill from the tagger, and InSmall are in contexts below [Small].
	Untagged int `json:"untagged"`
	InSmall  int `json:"in_small_contexts"`
	// Agents has the best first, and Contexts the largest.
	Agents   []string       `json:"agents"`
	Skills   map[string]int `json:"skills"`
	Contexts []Context      `json:"contexts"`
	// Compared is how many tasks every agent ran. The gains rest on those: Gain is
	// that of choosing by context over choosing by skill, and SkillGain that of
	// choosing by skill over one agent for all.
	Compared   int        `json:"compared"`
	Gain       *Interval  `json:"gain"`
	SkillGain  *Interval  `json:"skill_gain"`
	Conclusion Conclusion `json:"conclusion"`

	chosen heldOut
}

// Context is the tasks of one skill and context.
type Context struct {
	Skill    string              `json:"skill"`
	Context  string              `json:"context"`
	Tasks    int                 `json:"tasks"`
	Examples []string            `json:"examples"`
	Success  map[string]Interval `json:"success,omitempty"`
	// Best is the agent with the best mean, if the agents can be compared. Displaces
	// is the skill's best agent, if the contexts help and Best is clearly better here.
	Best      string `json:"best,omitempty"`
	Displaces string `json:"displaces,omitempty"`
}

// Analyse takes at least one task.
func Analyse(tagger string, tasks []Task) Analysis {
	a := Analysis{Tagger: tagger, Tasks: len(tasks), Agents: ranked(tasks), Skills: map[string]int{}}
	complete := slices.DeleteFunc(slices.Clone(tasks), func(t Task) bool { return len(t.Scores) < max(2, len(a.Agents)) })
	a.conclude(complete)
	for _, t := range tasks {
		if a.Skills[t.Skill]++; t.Untagged {
			a.Untagged++
		}
	}
	compared, skills := groupBy(complete, cellOf), groupBy(complete, func(t Task) [2]string { return [2]string{t.Skill} })
	for cell, own := range groupBy(tasks, cellOf) {
		c := Context{Skill: cell[0], Context: cell[1], Tasks: len(own), Examples: examplesOf(own)}
		if len(own) < Small {
			a.InSmall += len(own)
		}
		if a.Gain != nil {
			own = compared[cell]
		}
		c.Success = successOf(own)
		if a.Gain != nil && len(own) >= Small {
			c.Best = ranked(own)[0]
			if usual := ranked(skills[[2]string{c.Skill}])[0]; a.Conclusion == Help && lead(own, c.Best, usual).Low > 0 {
				c.Displaces = usual
			}
		}
		a.Contexts = append(a.Contexts, c)
	}
	slices.SortFunc(a.Contexts, func(x, y Context) int {
		return cmp.Or(y.Tasks-x.Tasks, cmp.Compare(x.Skill, y.Skill), cmp.Compare(x.Context, y.Context))
	})
	return a
}

// conclude takes the tasks that every agent ran.
func (a *Analysis) conclude(tasks []Task) {
	switch a.Compared = len(tasks); {
	case len(a.Agents) == 0:
		a.Conclusion = NoScores
		return
	case len(tasks) < max(2, min(Small, a.Tasks/2)):
		a.Conclusion = Unknowable
		return
	}
	c := newChoosing(tasks)
	a.chosen, a.Gain, a.SkillGain = c.chosen[byContext], c.gain(byContext), c.gain(bySkill)
	inLarge := 0
	for _, own := range groupBy(tasks, cellOf) {
		if len(own) >= Small {
			inLarge += len(own)
		}
	}
	switch {
	case a.Gain.Low > 0 && len(tasks) >= 2*Small:
		a.Conclusion = Help
	case a.Gain.High >= Negligible || 2*inLarge < len(tasks):
		a.Conclusion = TooLittle
	default:
		a.Conclusion = DoNotHelp
	}
}

// Over returns the gain from choosing by these contexts over choosing by another
// tagger's, on the same tasks. It is nil if the agents cannot be compared.
func (a Analysis) Over(other Analysis) *Interval {
	if a.Gain == nil {
		return nil
	}
	return a.chosen.over(other.chosen)
}

func cellOf(t Task) [2]string { return [2]string{t.Skill, t.Context} }

func groupBy(tasks []Task, key func(Task) [2]string) map[[2]string][]Task {
	groups := map[[2]string][]Task{}
	for _, t := range tasks {
		groups[key(t)] = append(groups[key(t)], t)
	}
	return groups
}

func successOf(tasks []Task) map[string]Interval {
	scores, success := map[string][]float64{}, map[string]Interval{}
	for _, t := range tasks {
		for agent, score := range t.Scores {
			scores[agent] = append(scores[agent], score)
		}
	}
	for agent, all := range scores {
		success[agent] = wilson(stat.Mean(all, nil), len(all))
	}
	return success
}

// ranked returns the agents that ran any of the tasks, the best first.
func ranked(tasks []Task) []string {
	success := successOf(tasks)
	return slices.SortedFunc(maps.Keys(success), func(a, b string) int {
		return cmp.Or(cmp.Compare(success[b].Estimate, success[a].Estimate), cmp.Compare(a, b))
	})
}

func lead(tasks []Task, agent, other string) Interval {
	gaps := make([]float64, len(tasks))
	for i, t := range tasks {
		gaps[i] = t.Scores[agent] - t.Scores[other]
	}
	mean, variance := stat.MeanVariance(gaps, nil)
	return points(mean, variance, len(tasks))
}

func examplesOf(tasks []Task) []string {
	texts := []string{}
	for i := 0; i < len(tasks) && len(texts) < examples; i++ {
		text := fmt.Sprintf("%.*s", exampleLength, strings.Join(strings.Fields(mask.Masker{}.Text(tasks[i].Text)), " "))
		if text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
