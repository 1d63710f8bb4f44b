package probe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"cadmas/internal/contract"
)

// Options are the user's choices. What is left empty is worked out from the outcomes.
type Options struct {
	// Anchors names four backbones, in any order.
	Anchors []string
	// Domains maps the name of a domain to its skills.
	Domains map[string][]string
}

// Select picks probes from tasks, which should be distinct and in random order.
// The notes name each cell that was short.
func Select(tasks []contract.RecordedTask, options Options) (set Set, notes []string, err error) {
	if set.Anchors, err = anchors(tasks, options.Anchors); err != nil {
		return Set{}, nil, err
	}
	if set.Domains, err = domains(tasks, options.Domains); err != nil {
		return Set{}, nil, err
	}
	perCell := Count / Levels / len(set.Domains)
	for d := range set.Domains {
		domain := &set.Domains[d]
		own := slices.DeleteFunc(slices.Clone(tasks), func(t contract.RecordedTask) bool { return set.DomainOf(t.Skill) != d })
		cells := cellsOf(own, set.Anchors)
		if usable := len(slices.Concat(cells[:]...)); usable < perCell*Levels {
			return Set{}, nil, fmt.Errorf("the domain %q needs %d probes, but only %d of its %d tasks are solved by the strongest anchor and "+
				"failed by no anchor stronger than one that solves them; add tasks, regroup the skills, or name other anchors",
				domain.Name, perCell*Levels, usable, len(own))
		}
		for level, cell := range cells {
			if len(cell) < perCell {
				notes = append(notes, fmt.Sprintf("domain %q has %d of %d probes at level %d; the nearest levels fill the gap",
					domain.Name, len(cell), perCell, level+1))
			}
		}
		for _, task := range draw(cells, perCell) {
			task.Outcomes, task.Costs = map[string]float64{}, nil
			domain.Probes = append(domain.Probes, task)
		}
	}
	return set, notes, nil
}

// anchors returns the given backbones, or four spread evenly by rank, weakest first.
func anchors(tasks []contract.RecordedTask, given []string) ([]string, error) {
	strength := Strengths(tasks)
	ranked := slices.Sorted(maps.Keys(strength))
	if len(ranked) < Levels {
		return nil, fmt.Errorf("probes are graded by %d backbones of different strength, and there are outcomes of %d; collect more", Levels, len(ranked))
	}
	slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(strength[a], strength[b]) })
	if len(given) == 0 {
		last := len(ranked) - 1
		return []string{ranked[0], ranked[last/3], ranked[last*2/3], ranked[last]}, nil
	}
	for _, name := range given {
		if !slices.Contains(ranked, name) {
			return nil, fmt.Errorf("the anchor %q has no outcomes; choose among %q", name, ranked)
		}
	}
	ranked = slices.DeleteFunc(ranked, func(name string) bool { return !slices.Contains(given, name) })
	if len(ranked) != Levels {
		return nil, fmt.Errorf("%d different anchors are named; name %d, or none", len(ranked), Levels)
	}
	return ranked, nil
}

// Strengths returns each backbone's mean score over the tasks that it ran.
func Strengths(tasks []contract.RecordedTask) map[string]float64 {
	means, counts := map[string]float64{}, map[string]float64{}
	for _, task := range tasks {
		for backbone, score := range task.Outcomes {
			counts[backbone]++
			means[backbone] += (score - means[backbone]) / counts[backbone]
		}
	}
	return means
}

// cellsOf sorts one domain's tasks into levels. The tasks that most backbones
// ran come first, since a backbone needs every probe to have a fingerprint.
func cellsOf(tasks []contract.RecordedTask, anchors []string) (cells [Levels][]contract.RecordedTask) {
	slices.SortStableFunc(tasks, func(a, b contract.RecordedTask) int { return cmp.Compare(len(b.Outcomes), len(a.Outcomes)) })
	for _, task := range tasks {
		if level, ok := levelOf(task, anchors); ok {
			cells[level] = append(cells[level], task)
		}
	}
	return cells
}

// levelOf counts the anchors that fail a task, if its pattern (Eq. 19) is
// monotone and not all failures.
func levelOf(task contract.RecordedTask, anchors []string) (level int, ok bool) {
	for i, anchor := range anchors {
		score, ran := task.Outcomes[anchor]
		switch {
		case !ran || score < 0.5 && level < i:
			return 0, false
		case score < 0.5:
			level++
		}
	}
	return level, level < Levels
}

// draw takes perCell tasks for each level, from its own cell first and then
// from ever farther ones. The cells must hold enough between them.
func draw(cells [Levels][]contract.RecordedTask, perCell int) []contract.RecordedTask {
	var taken [Levels][]contract.RecordedTask
	for _, offset := range []int{0, -1, 1, -2, 2, -3, 3} {
		for level := range taken {
			if from := level + offset; from >= 0 && from < Levels {
				n := min(perCell-len(taken[level]), len(cells[from]))
				taken[level], cells[from] = append(taken[level], cells[from][:n]...), cells[from][n:]
			}
		}
	}
	return slices.Concat(taken[:]...)
}
