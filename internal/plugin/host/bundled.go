// Package host runs taggers and judges as child processes, so that one
// that crashes, hangs or answers nonsense costs its caller one bounded wait.
package host

import (
	"fmt"

	llmjudge "cadmas/plugins/judge-llm"
	testjudge "cadmas/plugins/judge-tests"
	llmtagger "cadmas/plugins/tagger-llm"
	regextagger "cadmas/plugins/tagger-regex"
)

// llmJudge is what the name llm means for a judge. Where the kind is not given,
// as in `plugin test`, llm is the tagger.
const llmJudge = "judge-llm"

var bundled = map[string]func(){
	"regex":  regextagger.Serve,
	"llm":    llmtagger.Serve,
	"tests":  testjudge.Serve,
	llmJudge: llmjudge.Serve,
}

// ServeBundled turns this process into the named plugin. The host starts one
// as `<own executable> plugin serve NAME`.
func ServeBundled(name string) error {
	serve, ok := bundled[name]
	if !ok {
		return fmt.Errorf("no plugin named %q is bundled", name)
	}
	serve()
	return nil
}
