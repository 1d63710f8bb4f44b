package scaffold_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/plugin/scaffold"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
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
		})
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
