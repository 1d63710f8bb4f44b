package scaffold_test

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/plugin/host"
	"cadmas/internal/plugin/scaffold"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
	"cadmas/plugins/sdk"
)

// Each project is made outside the checkout, by the commands in its README.
func TestANewPluginWorksByItsOwnInstructions(t *testing.T) {
	for language, program := range map[string]string{"go": "go", "python": "python3"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			testkit.Program(t, program)
			taggers := serve(t, build(t, "tagger", language, ""))
			if _, err := taggers.PutAgent(t.Context(), "", "Refund Desk", contract.Agent{Skills: []string{"billing"}}); err != nil {
				t.Fatal(err)
			}
			d, err := taggers.Handoff(t.Context(), contract.Handoff{Task: &contract.Task{Text: "I want a refund"}})
			if err != nil || d.Chosen() != "Refund Desk" || d.Degraded {
				t.Errorf("got %+v, %v", d, err)
			}

			judges := serve(t, build(t, "judge", language, taggers.dir))
			outcome := contract.Outcome{Agent: "a", Task: &contract.Task{Skill: "math"}, Result: &contract.Result{Text: "ANSWER: 42"}, Wait: true}
			if receipt, err := judges.Outcome(t.Context(), outcome); err != nil || receipt.Score == nil || *receipt.Score != 1 {
				t.Errorf("got %+v, %v", receipt, err)
			}
			if language == "python" {
				testThePythonSDK(t, judges.dir)
			}
		})
	}
}

// talkativeJudge has a child print more than a pipe holds, on one line.
const talkativeJudge = `import subprocess, sys
from cadmas_plugin import Verdict, serve_judge

class Judge:
    def judge(self, task, result):
        subprocess.run([sys.executable, "-c", "print('x' * 300_000)"], check=True)
        if not result.transcript:
            return Verdict.abstain("no transcript", cost=2)
        last = result.transcript[-1]
        return Verdict(0.5, f"{last.role}: {last.content}", cost=3, at_fault=last.name)

serve_judge(Judge)
`

// testThePythonSDK replaces the code of the judge in dir.
func testThePythonSDK(t *testing.T, dir string) {
	if err := os.WriteFile(filepath.Join(dir, "judge.py"), []byte(talkativeJudge), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := host.Settings{Plugin: filepath.Join(dir, "my-judge"), Timeout: time.Minute}
	judge, err := host.StartJudge(t.Context(), settings, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer judge.Close()
	for want, transcript := range map[sdk.Verdict][]sdk.Message{
		{Abstained: true, Detail: "no transcript", Cost: 2}:            nil,
		{Score: 0.5, Detail: "assistant: 41", Cost: 3, AtFault: "ada"}: {{Role: "assistant", Name: "ada", Content: "41"}},
	} {
		if got, err := judge.Judge(t.Context(), sdk.Task{}, sdk.Result{Transcript: transcript}); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

// build runs all of a project's commands but the last. It borrows the virtual
// environment of an earlier project, to save making it again.
func build(t *testing.T, kind, language, earlier string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my-"+kind)
	if output, err := testkit.Run(t, "plugin", "new", kind, dir, "--lang", language); err != nil {
		t.Fatal(output, err)
	}
	readme, err := os.ReadFile(filepath.Join(dir, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(readme), "```sh\n")
	script, _, _ = strings.Cut(script, "sidecar serve --config cadmas.yaml")
	if _, rest, found := strings.Cut(script, "requirements.txt\n"); found && earlier != "" {
		script = `ln -s "$EARLIER/.venv" .venv` + "\n" + rest
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `sidecar() { "$SIDECAR" "$@"; }`+"\n"+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SIDECAR="+testkit.Binary(t), "EARLIER="+earlier)
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "ok    exits when the sidecar goes") {
		t.Fatalf("%s\n%s%v", script, output, err)
	}
	return dir
}

type served struct {
	*client.Client
	dir string
}

func serve(t *testing.T, dir string) served {
	t.Helper()
	cmd := testkit.Command(t, "serve", "--config", "cadmas.yaml", "--listen", "127.0.0.1:0")
	cmd.Dir = dir
	api := client.New(testkit.Watch(t, cmd).URL, "")
	t.Cleanup(api.Close)
	return served{api, dir}
}

func TestAWrongRequestWritesNothing(t *testing.T) {
	taken := filepath.Dir(testkit.WriteFile(t, "main.go", "mine"))
	fresh := filepath.Join(t.TempDir(), "new")
	for want, args := range map[string][3]string{
		"is not empty":         {taken, "tagger", "go"},
		"use tagger or judge":  {fresh, "router", "go"},
		"use --lang go":        {fresh, "tagger", "rust"},
		"cannot name a progra": {fresh + " one", "tagger", "go"},
	} {
		if _, err := scaffold.Write(args[0], args[1], args[2]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(fresh)); len(entries) > 0 {
		t.Errorf("wrote %v", entries)
	}
}
