package otlp

// strands reads content from span events, where Strands puts it unless it is asked
// for the latest conventions.
func strands(w *wireSpan, s *span) {
	if operation := string(w.get("gen_ai.operation.name")); operation == "invoke_swarm" || operation == "invoke_graph" {
		// Only here is the user's message as it was written. The agents get it wrapped.
		s.kind = workflow
		readMessages(w.get("gen_ai.input.messages"), s.input.add)
	}
	for _, event := range w.events {
		switch name := string(event.key); {
		case redacted(event.value) || (s.kind != model && s.kind != workflow && s.kind != tool):
		case s.kind == tool && name == "gen_ai.tool.message":
			s.arguments = clip(event.value, maxChoice)
		case name == "gen_ai.system.message":
			s.version = versionOf(event.value, w.get("gen_ai.request.model"), nil)
		case name == "gen_ai.user.message":
			s.input.add(messageOf(fromUser, event.value))
		case name == "gen_ai.assistant.message":
			s.input.last = fromAgent
		case name == "gen_ai.tool.message":
			s.input.last = fromTool
		case name == "gen_ai.choice" && s.kind == model:
			s.output.add(messageOf(fromAgent, event.value))
		}
	}
}
