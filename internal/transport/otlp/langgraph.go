package otlp

import (
	"strings"

	"github.com/go-json-experiment/json"
)

// langGraph finds the agent in the metadata that LangGraph puts on every span.
func langGraph(w *wireSpan, s *span) {
	var metadata struct {
		Agent string `json:"lc_agent_name"`
		Node  string `json:"langgraph_node"`
		// Path is the nodes of the graphs around the span, as "sales:ID|agent:ID".
		Path string `json:"langgraph_checkpoint_ns"`
	}
	if s.kind < workflow || w.get("metadata") == nil || json.Unmarshal(w.get("metadata"), &metadata, lenient...) != nil {
		return
	}
	switch nodes := strings.Split(metadata.Path, "|"); {
	case strings.Contains(metadata.Node, "Middleware."): // its model writes summaries
		s.kind = aside
	case s.kind == workflow && metadata.Agent == string(w.name) && metadata.Agent != "":
		s.kind, s.agent = agent, name(w.name)
	case s.kind == model && metadata.Agent == "" && metadata.Node != "tools" && metadata.Node != "":
		// An agent without a name goes by the node that its graph is, or else by its own node.
		node, _, _ := strings.Cut(nodes[max(len(nodes)-2, 0)], ":")
		s.agent = name([]byte(node))
	case s.kind == model && metadata.Agent != "":
		s.agent = name([]byte(metadata.Agent))
	}
}
