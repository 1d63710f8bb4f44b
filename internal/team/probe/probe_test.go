package probe_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/team/probe"
)

// tasks returns n tasks of a skill for each pattern. A pattern gives the scores
// of the backbones z, y, x and w, so that their names run against their strength.
func tasks(skill string, n int, patterns ...string) []dataset.Task {
	var all []dataset.Task
	for _, pattern := range patterns {
		for i := range n {
			id := fmt.Sprint(skill, " ", pattern, " ", i)
			task := dataset.Task{ID: id, Text: id, Skill: skill, Expected: pattern, Outcomes: map[string]float64{}}
			for k, digit := range pattern {
				task.Outcomes[string(rune('z'-k))] = float64(digit - '0')
			}
			all = append(all, task)
		}
	}
	return all
}

var monotone = []string{"1111", "0111", "0011", "0001"}

func patterns(domain probe.Domain) []string {
	var all []string
	for _, task := range domain.Probes {
		all = append(all, task.Expected)
	}
	return all
}

func TestProbesAreMonotoneAndRunFromEasyToHard(t *testing.T) {
	for skills, perCell := range map[int]int{1: 12, 2: 6, 3: 4, 4: 3, 9: 3} {
		var all []dataset.Task
		for s := range skills {
			all = append(all, tasks(fmt.Sprint("skill", s), 13, "0000", "0101", "0010", "0001", "0011", "0111", "1111")...)
		}
		set, notes, err := probe.Select(all, probe.Options{})
		if err != nil || notes != nil || len(set.Tasks()) != 48 || !slices.Equal(set.Anchors, []string{"z", "y", "x", "w"}) {
			t.Fatalf("%d skills: got %d probes, anchors %v, notes %v, error %v", skills, len(set.Tasks()), set.Anchors, notes, err)
		}
		var want []string
		for _, pattern := range monotone {
			want = append(want, slices.Repeat([]string{pattern}, perCell)...)
		}
		for _, domain := range set.Domains {
			if got := patterns(domain); !slices.Equal(got, want) {
				t.Errorf("%d skills: got %v", skills, got)
			}
		}
		if got := set.Fingerprints(all)["y"]; got.Mean() != 0.5 || !set.Fits(got) {
			t.Errorf("%d skills: the second anchor's fingerprint is %v", skills, got)
		}
		if got := len(set.Without(all)); got != len(all)-48 {
			t.Errorf("%d skills: %d of %d tasks are left for training", skills, got, len(all))
		}
	}
}

func TestAShortCellIsReportedAndFilledFromItsNeighbour(t *testing.T) {
	all := slices.Concat(tasks("math", 30, monotone[:3]...), tasks("math", 2, "0001"))
	set, notes, err := probe.Select(all, probe.Options{})
	if err != nil || len(notes) != 1 || !strings.Contains(notes[0], `"math" has 2 of 12 probes at level 4`) {
		t.Fatalf("got notes %q, error %v", notes, err)
	}
	want := slices.Concat([]string{"0001", "0001"}, slices.Repeat([]string{"0011"}, 10))
	if got := patterns(set.Domains[0])[36:]; !slices.Equal(got, want) || len(set.Without(all)) != len(all)-48 {
		t.Errorf("the hardest cell is %v, want %v with no probe twice", got, want)
	}
}

func TestSkillsGoToTheUsersDomains(t *testing.T) {
	all := slices.Concat(tasks("Algebra", 6, monotone...), tasks("geometry", 6, monotone...), tasks("go", 6, monotone...))
	set, _, err := probe.Select(all, probe.Options{Domains: map[string][]string{"math": {"algebra ", "GEOMETRY"}, "code": {"go"}}})
	if got := []int{set.DomainOf("go"), set.DomainOf("algebra"), set.DomainOf("Geometry"), set.DomainOf("law")}; err != nil || !reflect.DeepEqual(got, []int{0, 1, 1, -1}) {
		t.Errorf("got domains %v, error %v", got, err)
	}
}

func TestABackboneThatMissedAProbeHasNoFingerprint(t *testing.T) {
	all := tasks("math", 12, monotone...)
	set, _, _ := probe.Select(all, probe.Options{})
	delete(all[0].Outcomes, "x")
	if prints := set.Fingerprints(all); len(prints) != 3 || prints["x"] != nil {
		t.Errorf("got %v", prints)
	}
}

func TestSelectNamesWhatIsWrong(t *testing.T) {
	enough := tasks("math", 12, monotone...)
	for _, tt := range []struct {
		tasks   []dataset.Task
		options probe.Options
		want    string
	}{
		{tasks("math", 60, "011"), probe.Options{}, "outcomes of 3"},
		{tasks("math", 11, monotone...), probe.Options{}, "needs 48 probes, but only 44"},
		{enough, probe.Options{Anchors: []string{"w", "x", "y", "q"}}, `anchor "q" has no outcomes`},
		{enough, probe.Options{Anchors: []string{"w", "x", "y", "y"}}, "3 different anchors"},
		{enough, probe.Options{Domains: map[string][]string{"a": {"maths"}}}, `no task has the skill "maths"`},
		{enough, probe.Options{Domains: map[string][]string{"a": {"math"}, "b": {"math"}}}, `in the domains "a" and "b"`},
		{enough, probe.Options{Domains: map[string][]string{"a": nil, "b": nil, "c": nil, "d": nil, "e": nil}}, "the limit is 4"},
	} {
		if _, _, err := probe.Select(tt.tasks, tt.options); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}
