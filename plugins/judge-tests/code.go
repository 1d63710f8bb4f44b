package testjudge

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"cadmas/plugins/reasoning"
)

// languages lists what a fence may be labelled, beside the file's extension.
var languages = map[string][]string{
	"py": {"python", "python3"}, "js": {"javascript", "node"}, "ts": {"typescript"}, "go": {"golang"},
	"rs": {"rust"}, "rb": {"ruby"}, "sh": {"bash", "shell"}, "cpp": {"c++"}, "cs": {"csharp", "c#"}, "kt": {"kotlin"},
}

var (
	// prompt starts a line of a session in an interpreter or a shell.
	prompt = regexp.MustCompile(`(?m)^(>>>|>|\$|In \[\d+\]:|irb\S*>) `)
	// definition starts a line of code that others can use, in the usual languages.
	definition = regexp.MustCompile(`(?m)^(\w+ )*(def|class|func|function|fn|fun|struct|interface|module)\b|^export |^module\.exports|^\w[^\n]*(=>|= lambda|\) ?\{)`)
)

// extractCode joins the fenced blocks in the file's language or, if there are
// none, those without a label. Any other text is taken to be code as it stands.
// A model's thinking is no part of its answer. The second result also leaves out
// what looks like examples of the code's use.
func extractCode(reply, file string) (whole, trimmed string) {
	markdown := reasoning.Strip(reply)
	extension := strings.TrimPrefix(path.Ext(file), ".")
	source := []byte(markdown)
	var labelled, unlabelled []string
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if block, ok := node.(*ast.FencedCodeBlock); ok && entering {
			code := string(block.Lines().Value(source))
			if language := strings.ToLower(string(block.Language(source))); language == "" {
				unlabelled = append(unlabelled, code)
			} else if language == extension || extension == "" || slices.Contains(languages[extension], language) {
				labelled = append(labelled, code)
			}
		}
		return ast.WalkContinue, nil
	})
	beforeFences, _, _ := strings.Cut(markdown, "```")
	return cmp.Or(strings.Join(labelled, "\n"), strings.Join(unlabelled, "\n"), markdown),
		cmp.Or(withoutExamples(labelled), withoutExamples(unlabelled), withoutExamples([]string{beforeFences}))
}

// withoutExamples cuts each block at its first prompt, and drops the blocks after
// the last one that defines anything.
func withoutExamples(blocks []string) string {
	var kept []string
	end := 0
	for _, block := range blocks {
		if code := prompt.Split(block, 2)[0]; strings.TrimSpace(code) != "" {
			if kept = append(kept, code); definition.MatchString(code) {
				end = len(kept)
			}
		}
	}
	return strings.Join(kept[:cmp.Or(end, len(kept))], "\n")
}
