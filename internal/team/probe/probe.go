// Package probe picks the 48 tasks on which every backbone is tried, and turns
// a backbone's results on them into its fingerprint (section 3.2.1 and appendix
// A.1 of the competence-aware orchestration paper).
package probe

import (
	"slices"
	"strings"

	"cadmas/internal/contract"
)

const (
	// Count is the number of probes. Fewer domains get more probes each.
	Count = 48
	// MaxDomains is the paper's number of domains.
	MaxDomains = 4
	// Levels is the number of anchors, and so of steps in difficulty.
	Levels = 4
)

// Set is a fixed choice of probes.
type Set struct {
	// Anchors are the four backbones that set the levels, weakest first.
	Anchors []string `json:"anchors"`
	Domains []Domain `json:"domains"`
}

// Domain is a group of skills.
type Domain struct {
	Name   string   `json:"name"`
	Skills []string `json:"skills"`
	// Probes run from easy to hard.
	Probes []contract.RecordedTask `json:"probes"`
}

// Fingerprint is the paper's V_m (Eq. 1): a backbone's score on each probe,
// with a row for each domain.
type Fingerprint [][]float64

// Mean is the plain mean over all probes.
func (f Fingerprint) Mean() float64 {
	var sum float64
	for _, score := range slices.Concat(f...) {
		sum += score
	}
	return sum / Count
}

// Tasks returns the probes, domain by domain.
func (s Set) Tasks() []contract.RecordedTask {
	var tasks []contract.RecordedTask
	for _, domain := range s.Domains {
		tasks = append(tasks, domain.Probes...)
	}
	return tasks
}

// Fingerprints returns the fingerprint of each backbone that has a score on
// every probe among results.
func (s Set) Fingerprints(results []contract.RecordedTask) map[string]Fingerprint {
	scores := map[string][]float64{}
	for _, probe := range s.Tasks() {
		if at := slices.IndexFunc(results, func(t contract.RecordedTask) bool { return t.ID == probe.ID && t.Text == probe.Text }); at >= 0 {
			for backbone, score := range results[at].Outcomes {
				scores[backbone] = append(scores[backbone], score)
			}
		}
	}
	prints := map[string]Fingerprint{}
	for backbone, all := range scores {
		if len(all) == Count {
			prints[backbone] = slices.Collect(slices.Chunk(all, Count/len(s.Domains)))
		}
	}
	return prints
}

// Fits reports whether f has a score for each of the set's probes.
func (s Set) Fits(f Fingerprint) bool {
	return slices.EqualFunc(s.Domains, f, func(d Domain, row []float64) bool { return len(d.Probes) == len(row) })
}

// Without returns the tasks that are not probes.
func (s Set) Without(tasks []contract.RecordedTask) []contract.RecordedTask {
	probes := map[string]bool{}
	for _, probe := range s.Tasks() {
		probes[probe.Text] = true
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t contract.RecordedTask) bool { return probes[t.Text] })
}

// DomainOf returns the index of the domain that holds skill, or -1.
func (s Set) DomainOf(skill string) int {
	return slices.IndexFunc(s.Domains, func(d Domain) bool { return slices.Contains(d.Skills, cleanSkill(skill)) })
}

func cleanSkill(skill string) string {
	if skill = strings.ToLower(strings.TrimSpace(skill)); skill != "" {
		return skill
	}
	return "general"
}
