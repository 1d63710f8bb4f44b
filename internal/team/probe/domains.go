package probe

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"cadmas/internal/contract"
)

// domains checks the user's map from domains to skills, or makes one.
func domains(tasks []contract.RecordedTask, given map[string][]string) ([]Domain, error) {
	bySkill := map[string][]contract.RecordedTask{}
	for _, task := range tasks {
		skill := cleanSkill(task.Skill)
		bySkill[skill] = append(bySkill[skill], task)
	}
	if len(given) == 0 {
		return group(bySkill, slices.Sorted(maps.Keys(Strengths(tasks)))), nil
	}
	if len(given) > MaxDomains {
		return nil, fmt.Errorf("%d domains are named, and the limit is %d; merge some", len(given), MaxDomains)
	}
	var set Set
	for _, name := range slices.Sorted(maps.Keys(given)) {
		domain := Domain{Name: name}
		for _, skill := range given[name] {
			if skill = cleanSkill(skill); bySkill[skill] == nil {
				return nil, fmt.Errorf("no task has the skill %q of the domain %q; choose among %q", skill, name, slices.Sorted(maps.Keys(bySkill)))
			}
			if other := set.DomainOf(skill); other >= 0 {
				return nil, fmt.Errorf("the skill %q is in the domains %q and %q; keep it in one", skill, set.Domains[other].Name, name)
			}
			domain.Skills = append(domain.Skills, skill)
		}
		set.Domains = append(set.Domains, domain)
	}
	return set.Domains, nil
}

// cluster is some skills, and each backbone's mean score on their tasks.
type cluster struct {
	skills  []string
	tasks   []contract.RecordedTask
	profile []float64
}

func newCluster(skills []string, tasks []contract.RecordedTask, backbones []string) cluster {
	c, strength := cluster{skills: skills, tasks: tasks}, Strengths(tasks)
	for _, backbone := range backbones {
		c.profile = append(c.profile, strength[backbone])
	}
	return c
}

// group merges the skills at which the same backbones are good, by Ward's
// method, until there are few enough and none is too small to give its probes.
func group(bySkill map[string][]contract.RecordedTask, backbones []string) []Domain {
	var clusters []cluster
	for _, skill := range slices.Sorted(maps.Keys(bySkill)) {
		clusters = append(clusters, newCluster([]string{skill}, bySkill[skill], backbones))
	}
	small := func(c cluster) bool { return len(c.tasks) < 2*Count/min(len(clusters), MaxDomains) }
	for len(clusters) > MaxDomains || len(clusters) > 1 && slices.ContainsFunc(clusters, small) {
		i, j := closest(clusters)
		clusters[i] = newCluster(slices.Concat(clusters[i].skills, clusters[j].skills), slices.Concat(clusters[i].tasks, clusters[j].tasks), backbones)
		clusters = slices.Delete(clusters, j, j+1)
	}
	var all []Domain
	for _, c := range clusters {
		slices.Sort(c.skills)
		all = append(all, Domain{Name: strings.Join(c.skills, "+"), Skills: c.skills})
	}
	return all
}

func closest(clusters []cluster) (first, second int) {
	least := math.Inf(1)
	for j, b := range clusters {
		for i, a := range clusters[:j] {
			// The variance of the difference ignores that one skill is harder for all.
			gap := stat.Variance(a.profile, nil) + stat.Variance(b.profile, nil) - 2*stat.Covariance(a.profile, b.profile, nil)
			m, n := float64(len(a.tasks)), float64(len(b.tasks))
			if cost := gap * m * n / (m + n); cost < least {
				least, first, second = cost, i, j
			}
		}
	}
	return first, second
}
