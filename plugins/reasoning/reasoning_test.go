package reasoning_test

import (
	"strings"
	"testing"

	"cadmas/plugins/reasoning"
)

func TestThinkingIsDropped(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"before the answer":            {"<think>Hmm.</think> 42", "42"},
		"with a fence that stays open": {"<think>\n```py\nif x\n</think>\n\n42", "42"},
		"in several parts":             {"Sure.\r\n<Thinking>a</Thinking>4\n<reasoning>b</reasoning>2", "Sure.\r\n4\n2"},
		"with another part inside":     {"<thinking><reflection>a</reflection>b</thinking>42", "42"},
		"in square brackets":           {"[THINK]a[/THINK]42", "42"},
		"opened by the prompt":         {"Let me see.\n```\nif x\n```\n</think>\n42", "42"},
		"closed at the end of a line":  {"Let me see.</think>\n42", "42"},
		"cut off":                      {"<think>Perhaps the answer is 41", ""},
	} {
		if got := strings.TrimSpace(reasoning.Strip(c.text)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestQuotedTagsStay(t *testing.T) {
	for _, text := range []string{
		"",
		"Models write <think> and </think> around it.\n",
		"def answer(s):\n    return s.split('</think>')[-1]\n",
		"```python\n# drop all up to </think>\nx = 1\n```",
		"```python\nsample = '''\n<think>\na\n</think>\n'''\n```\n",
	} {
		if got := reasoning.Strip(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
