package llmjudge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cadmas/plugins/reasoning"
	"cadmas/plugins/sdk"
)

const (
	// maxAgents is the most among which a fault is sought.
	maxAgents = 50
	// messageShare is the part of the limit that one message may keep, when a
	// transcript must be shortened.
	messageShare = 8
)

// otherRoles are those of messages that no agent wrote.
var otherRoles = []string{"user", "human", "system", "developer", "tool", "function"}

// work is what the model reads, as JSON. All of it is untrusted.
type work struct {
	Task     string         `json:"task"`
	Metadata map[string]any `json:"metadata,omitempty"`
	// Agents maps an id to a name, if there are several. The model blames an id,
	// which keeps the names out of the schema and the instructions.
	Agents     map[string]string `json:"agents,omitempty"`
	Omitted    int               `json:"earlier_messages_omitted,omitempty"`
	Transcript []message         `json:"transcript,omitempty"`
	Result     string            `json:"result,omitempty"`
	Files      map[string]string `json:"result_files,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Name    string `json:"name,omitempty"`
	Content string `json:"content"`
}

func newWork(task sdk.Task, result sdk.Result) *work {
	w := &work{Task: task.Text, Metadata: task.Metadata, Result: strings.TrimSpace(reasoning.Strip(result.Text)), Files: result.Files}
	var names []string
	for _, m := range result.Transcript {
		w.Transcript = append(w.Transcript, message(m))
		if m.Name != "" && len(names) <= maxAgents && !slices.Contains(otherRoles, strings.ToLower(m.Role)) && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	if len(names) > 1 && len(names) <= maxAgents {
		w.Agents = map[string]string{}
		for i, name := range names {
			w.Agents[fmt.Sprint("agent_", i+1)] = name
		}
	}
	return w
}

func (w *work) isEmpty() bool { return w.Result == "" && len(w.Files) == 0 && len(w.Transcript) == 0 }

// fit shortens the transcript until the work is within limit, and reports
// whether that was enough. The task and the result are never cut, since a model
// would fail a result for what it was not shown.
func (w *work) fit(limit int) bool {
	if len(encode(w)) <= limit {
		return true
	}
	all := w.Transcript
	w.Transcript, w.Omitted = nil, len(all)
	free := limit - len(encode(w)) - len(`"transcript":[],`)
	for _, m := range slices.Backward(all) {
		// Without a result of its own, the last message is the result.
		if !w.isEmpty() {
			m.Content = shorten(m.Content, limit/messageShare)
		}
		if free -= len(encode(m)) + len(","); free < 0 {
			break
		}
		w.Transcript, w.Omitted = append(w.Transcript, m), w.Omitted-1
	}
	slices.Reverse(w.Transcript)
	if w.Omitted > 0 {
		w.Agents = nil // the fault may lie in what is not shown
	}
	return !w.isEmpty() && len(encode(w)) <= limit
}

// shorten keeps the start and the end of a text.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := limit / 2
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes omitted]\n%s", text[:half], len(text)-2*half, text[len(text)-half:]), "")
}

// encode escapes < and >, so that a text cannot spell a chat template's tokens
// such as <|im_end|>.
func encode(v any) []byte {
	data, _ := json.Marshal(v) // only the metadata could fail, and it has been tried
	return data
}
