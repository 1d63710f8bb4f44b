package otlp

import "bytes"

// autoGen knows the spans of AutoGen's runtime, and the id of an agent's team. That
// is all that joins a conversation, since each step is a trace of its own.
func autoGen(w *wireSpan, s *span) {
	if s.kind == unknown && hasPrefix(w.name, "autogen ") {
		s.kind = plumbing
	} else if s.kind == agent && string(w.get("gen_ai.system")) == "autogen" {
		_, team, _ := bytes.Cut(w.get("gen_ai.agent.id"), []byte("/"))
		s.team = name(team)
	}
}
