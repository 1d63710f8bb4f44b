package regextagger_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/testkit"
	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
)

func withRules(t *testing.T, rules string) (*regextagger.Tagger, error) {
	s := regextagger.DefaultSettings()
	s.Files = []string{testkit.WriteFile(t, "rules.yaml", rules)}
	return regextagger.New(s)
}

func TestUsersExtendAndReplaceTheRules(t *testing.T) {
	tagger, err := withRules(t, `rules:
  - {name: money, skill: " Billing", words: [charged twice, invoice 12, 退款, ^refund]}
  - {name: ticket, pattern: 'INC-\d+', context: {Urgent: true, difficulty: HARD}}
  - {name: paying, metadata: {plan: ^pro$}, with: [money], unless: [ticket], context: {tier: gold}}
  - {name: writing-ask, skill: prose, words: [^proofread]}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ text, plan, want string }{
		{"My Python script got CHARGED\n  twice", "pro", "billing easy gold"},
		{"Invoices 4,711 are wrong", "free", "billing easy"},
		{"我要退款 INC-42", "pro", "billing hard yes"},
		{"Hi, could you please refund me", "", "billing easy"},
		{"No refund, and supercharged twice", "", "general easy"},
		{"Proofread this", "", "prose easy"},
		{"Where are my shipments? I need tracking", "", "shipment easy"},
	} {
		tag, _ := tagger.Tag(t.Context(), sdk.Task{Text: c.text, Metadata: map[string]any{"plan": c.plan}, Skills: []string{"shipment", "*"}})
		if got := strings.TrimSpace(fmt.Sprint(tag.Skill, " ", tag.Context["difficulty"], " ", tag.Context["tier"]+tag.Context["urgent"])); got != c.want {
			t.Errorf("%q is %s by %v, want %s", c.text, got, tag.Rules, c.want)
		}
		if slices.Contains(tag.Rules, "money") != (tag.Skill == "billing") {
			t.Errorf("%q names the rules %v", c.text, tag.Rules)
		}
	}
}

func TestWordsTakeEndings(t *testing.T) {
	tagger, err := withRules(t, `rules:
  - {skill: billing, words: [환불, 결제 취소, возврат, кот, refund, API, ຄືນເງິນ]}
  - {skill: billing, words: [iade, hyvity], endings: true}`)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"환불을 받고 싶어요": true, "결제를 취소해 주세요": true, "API를 쓰고 싶어요": true, "Жду возврата": true, "ຂ້ອຍຢາກຄືນເງິນແດ່": true,
		"Para iadesi istiyorum": true, "Haluan hyvityksen": true,
		"교환불가 상품": false, "결제 후 취소": false, "который час": false, "It is refundable": false,
	} {
		if tag, _ := tagger.Tag(t.Context(), sdk.Task{Text: text}); (tag.Skill == "billing") != want {
			t.Errorf("%q is %s", text, tag.Skill)
		}
	}
}

func TestAWrongRuleIsNamed(t *testing.T) {
	for rule, want := range map[string]string{
		`{name: a, pattern: "(?=x)"}`:            `rule "a": pattern`,
		`{name: a, context: {difficulty: high}}`: "use easy, medium, hard",
		`{name: a, with: [later]}`:               `no rule before it is named "later"`,
		`{name: a, words: [" "]}`:                "is empty",
		`{name: a, weight: -1}`:                  "weight",
		`{words: [x]}`:                           "give it a name",
		`{name: a, word: [x]}`:                   `line 1: a rule has no field "word"`,
	} {
		if _, err := withRules(t, "rules: ["+rule+"]"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

func TestThePrefilterNeverChangesWhatAPatternMatches(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	join := func(n int, parts ...string) (s string) {
		for range 1 + rng.IntN(n) {
			s += parts[rng.IntN(len(parts))]
		}
		return s
	}
	for range 500 {
		pattern := join(4, "ab", "Ba", "(?i)k", "(?i:σ)", "(?i:s)", "(a|bc)", "(b|)", "c?", "(ab)*", "a+", "b{0,2}", "c{2}", "|", "^", "$", ".", "[ab]", "É")
		tagger, err := regextagger.New(regextagger.Settings{Rules: []regextagger.Rule{{Skill: "hit", Pattern: pattern}}})
		if err != nil {
			t.Fatal(err)
		}
		expr := regexp.MustCompile(pattern)
		for range 40 {
			text := join(8, "a", "b", "c", "A", "B", "K", "\u212a", "ς", "ſ", "É", "İ", "\n")
			tag, _ := tagger.Tag(t.Context(), sdk.Task{Text: text})
			if want := slices.ContainsFunc(strings.Split(text, "\n"), expr.MatchString); (tag.Skill == "hit") != want {
				t.Fatalf("%q on %q: want a match to be %v", pattern, text, want)
			}
		}
	}
}

func TestDecompose(t *testing.T) {
	for text, want := range map[string][]string{
		"Do these:\r\n1. Fix the bug\r\n2) Draft a note\r\n\r\nThanks": {"code Fix the bug", "writing Draft a note"},
		"- [ ] Refactor it\n  - gently\n* Solve 2x = 4":                {"code Refactor it\n  - gently", "math Solve 2x = 4"},
		"Step 1: Debug it\n```\n- a\n```\nStep 2: Wave":                {"code Debug it\n```\n- a\n```", "general Wave"},
		"Please (1) debug it, (2) draft a note":                        {"code debug it", "writing draft a note"},
		"1. Only one":                                                  nil,
		"It costs 1.50 now and 2. 75 later":                            nil,
		"```\n1. a\n2. b\n```":                                         nil,
		strings.Repeat("- row\n", 65):                                  nil,
	} {
		subtasks, err := regextagger.Default().Decompose(t.Context(), sdk.Task{Text: text})
		var got []string
		for _, subtask := range subtasks {
			got = append(got, subtask.Tag.Skill+" "+subtask.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q splits into %q, want %q", text, got, want)
		}
	}
}
