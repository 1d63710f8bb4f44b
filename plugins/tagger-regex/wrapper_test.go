package regextagger_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
)

const notes = "- Working directory: /srv/repo (git), with main.py and package.json\n- Run `pytest` and read the traceback before you refactor a Python function.\n"

func TestNotesAroundARequestDoNotChangeItsTag(t *testing.T) {
	for _, layout := range []string{
		"%s\n\n<system-reminder>\n%s</system-reminder>",
		"%s <environment_details>%s</environment_details>",
		"<available_tools count=\"2\">%[2]s</available_tools>\r\n%[1]s\r\n<env>%[2]s</env>",
		"<task>%s</task>\n<open_tabs>%s</open_tabs>",
		"%s\n[SYSTEM NOTE]%s[/SYSTEM NOTE]",
	} {
		for _, texts := range requests(t, "requests.yaml") {
			for _, text := range texts {
				for _, copies := range []int{1, 35} {
					if bare, got := tagOf(t, text), tagOf(t, fmt.Sprintf(layout, text, strings.Repeat(notes, copies))); !reflect.DeepEqual(got, bare) {
						t.Errorf("%q in %q is %v, and %v alone", text, layout, got, bare)
					}
				}
			}
		}
	}
	wrapped := sdk.Task{Text: "Write a poem.\n<env>\n" + notes + "</env>"}
	if steps, _ := regextagger.Default().Decompose(t.Context(), wrapped); steps != nil {
		t.Errorf("the notes became the steps %v", steps)
	}
}

func TestABlockStaysIfItMayBeTheSubject(t *testing.T) {
	for text, want := range map[string]string{
		"Write a short poem about autumn.\n<open_tabs>" + notes + "</open_tabs>":                 "writing",
		"Have a look at this\n<snippet>" + notes + "</snippet>":                                  "code",
		"<context>" + notes + "</context>":                                                       "code",
		"Centre the heading <div class=\"top\"><h1 id=\"name\">Our shop, since 1999</h1></div>":  "code",
		"It is slow\n```\n<context>" + notes + "</context>\n```":                                 "code",
		"Translate into French <question>Is it far from the station to the old town?</question>": "writing",
		"Hello <stack>TypeError</stack>":                                                         "code",
		strings.Repeat("<a1><b2>", 5000) + "</c>\n\nWrite a short poem about autumn.":            "writing",
	} {
		if got := tagOf(t, text).Skill; got != want {
			t.Errorf("%.70q is %s, want %s", text, got, want)
		}
	}
}
