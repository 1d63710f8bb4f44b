package cases

import (
	"regexp"
	"strings"
)

// Promptfoo returns cases as promptfoo's tests. Each has the variables text
// and from, and passes if the output is the resolver's name.
func Promptfoo(cases []Case) any {
	type assertion struct {
		Type  string `json:"type"`
		Value string `json:"value"`
	}
	type test struct {
		Description string            `json:"description"`
		Vars        map[string]string `json:"vars"`
		Assert      []assertion       `json:"assert"`
	}
	tests := make([]test, len(cases))
	for i, c := range cases {
		check := assertion{"not-equals", literal(c.Proposed)}
		if c.Resolver != nil {
			check = assertion{"equals", literal(*c.Resolver)}
		}
		tests[i] = test{c.ID, map[string]string{"text": literal(c.Text), "from": literal(c.From)}, []assertion{check}}
	}
	return tests
}

// reference begins a value that promptfoo would load from elsewhere, as file: and package: do.
var reference = regexp.MustCompile(`^\s*\w+:\S`)

// literal returns a template that gives a text, since promptfoo renders each value as one.
func literal(text string) string {
	if strings.ContainsAny(text, "{}") || reference.MatchString(text) {
		return `{{ "" }}` + strings.NewReplacer("{", `{{ "{" }}`, "}", `{{ "}" }}`).Replace(text)
	}
	return text
}
