// This is a Cadmas judge: it grades what an agent made of a task.
package main

import (
	"context"
	"errors"
	"strings"

	"cadmas/plugins/sdk"
)

// settings are the plugin's `config` section in the sidecar's YAML file.
type settings struct {
	MustContain string `yaml:"must_contain"`
}

type judge struct{ mustContain string }

var _ sdk.Judge = judge{}

func main() { sdk.ServeJudge(settings{MustContain: "ANSWER:"}, newJudge) }

// An error here stops the sidecar's start, with this message.
func newJudge(s settings) (judge, error) {
	if s.MustContain == "" {
		return judge{}, errors.New("must_contain is empty: give it some text")
	}
	return judge{s.MustContain}, nil
}

// Judge gives a bad result a low score. If it cannot tell, it should set
// Abstained, and if it is broken, return an error. Neither blames the agent.
func (j judge) Judge(_ context.Context, _ sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	if !strings.Contains(result.Text, j.mustContain) {
		return sdk.Verdict{Score: 0, Detail: "it lacks " + j.mustContain}, nil
	}
	return sdk.Verdict{Score: 1}, nil
}
