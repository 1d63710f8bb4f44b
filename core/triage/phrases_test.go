package triage

import (
	"reflect"
	"testing"
)

func TestGroupsNameWhatSetsTextsApart(t *testing.T) {
	for name, c := range map[string]struct {
		texts, others []string
		description   string
		want          []Group
	}{
		"a phrase beats its words, and common words say nothing": {
			[]string{"I want my money back", "Can I get money back for the lamp?", "I want to cancel"},
			[]string{"I want the lamp", "Can I pay later?"}, "Refunds",
			[]Group{{"money back", []int{0, 1}}, {"", []int{2}}},
		},
		"what the description says is no news": {
			[]string{"refund: courier lost it", "refund, as a courier broke mine"}, nil, "Gives a refund",
			[]Group{{"courier", []int{0, 1}}},
		},
		"a script without spaces": {
			[]string{"我要退款", "请给我退款吧"}, []string{"我要买灯", "请给我看看"}, "",
			[]Group{{"退款", []int{0, 1}}},
		},
	} {
		if got := Groups(c.texts, c.others, c.description); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
