package testjudge

import (
	"path"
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

// extractCode joins the fenced blocks in the file's language or, if there are
// none, those without a label. Any other text is taken to be code as it stands.
// A model's thinking is no part of its answer.
func extractCode(reply, file string) string {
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
	switch {
	case labelled != nil:
		return strings.Join(labelled, "\n")
	case unlabelled != nil:
		return strings.Join(unlabelled, "\n")
	}
	return markdown
}
