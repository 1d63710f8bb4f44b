package otlp

// agentsSDK reads the handoffs of OpenAI's Agents SDK, which are spans such as
// "handoff to Sales" and name no tool.
func agentsSDK(w *wireSpan, s *span) {
	const prefix = "handoff to "
	if s.kind == tool && hasPrefix(w.name, prefix) {
		s.tool = "transfer_to_" + clip(w.name[len(prefix):], 200)
	} else if s.kind == tool && s.tool == "" {
		s.tool = name(w.name)
	}
}
