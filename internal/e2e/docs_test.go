package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/testkit"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// example is a call of curl or the sidecar, up to its comment or the end of its last line.
	example = regexp.MustCompile(`(?m)^(?:\w+=\S+ )*(curl|sidecar) (?:[^'"#\\\n]|\\[\s\S]|'[^']*'|"[^"]*")*`)
	// selfContained needs nothing but a running sidecar and the checkout.
	selfContained = regexp.MustCompile(`^(curl [^$…]*$|sidecar (beliefs|replay examples/|plugin test regex|simulate \w+ --print))`)
	ownAddress    = regexp.MustCompile(`(http://)?(localhost|127\.0\.0\.1):7480`)
	link          = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	notInAnchor   = regexp.MustCompile(`[^\pL\pN _-]`)
)

// pages returns the text of every page of the manual, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob(filepath.Join(testkit.Root(), "*.md"))
	docs, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	sections, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*", "*.md"))
	all := map[string]string{}
	for _, path := range slices.Concat(top, docs, sections) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(text)
	}
	return all
}

// runExamples runs a page's examples against a new sidecar, and returns what
// each call of curl printed. Of a command that needs a model, a file of the
// reader's or minutes, it checks only that the command and its flags exist.
func runExamples(t *testing.T, page string) (answers []string) {
	t.Helper()
	bash, dir := testkit.Program(t, "bash"), t.TempDir()
	testkit.Program(t, "curl")
	if err := os.Symlink(filepath.Join(testkit.Root(), "examples"), filepath.Join(dir, "examples")); err != nil {
		t.Fatal(err)
	}
	sidecar := testkit.Start(t, testkit.Serve{})
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		for _, found := range example.FindAllStringSubmatch(block[1], -1) {
			command, isCurl := found[0], found[1] == "curl"
			script := `curl() { command curl --noproxy '*' --fail-with-body "$@"; }; sidecar() { "$BINARY" "$@"; }; `
			if !selfContained.MatchString(command) || isCurl && !ownAddress.MatchString(command) {
				script = `curl() { :; }; sidecar() { "$BINARY" "$@" --help; }; `
			}
			cmd := exec.CommandContext(t.Context(), bash, "-o", "pipefail", "-c", script+ownAddress.ReplaceAllString(command, sidecar.URL))
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "BINARY=" + testkit.Binary(t), "CADMAS_URL=" + sidecar.URL}
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("%s: %v\n%s", command, err, output)
			}
			if isCurl {
				answers = append(answers, string(output))
			}
		}
	}
	return answers
}

func TestTheExamplesInTheDocsWork(t *testing.T) {
	t.Parallel()
	for path, page := range pages(t) {
		if !example.MatchString(page) {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			answers := runExamples(t, page)
			if filepath.Base(path) != "README.md" {
				return
			}
			if len(answers) != 3 {
				t.Fatalf("want a handoff, an outcome and a handoff; got %q", answers)
			}
			wantAll(t, answers[0], `"agent":"fast-editor","delegated"`)
			wantAll(t, answers[2], `"agent":"deep-reasoner","delegated"`)
		})
	}
}

func TestTheLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	all := pages(t)
	for path, page := range all {
		for _, found := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := path, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasHeading(all[target], anchor) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), found[0])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	for line := range strings.Lines(page) {
		title := strings.TrimSpace(notInAnchor.ReplaceAllString(line, ""))
		if strings.HasPrefix(line, "#") && strings.ReplaceAll(strings.ToLower(title), " ", "-") == anchor {
			return true
		}
	}
	return false
}
