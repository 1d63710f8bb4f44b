package otlp

// adk reads the older schema of Google's Agent Development Kit.
func adk(w *wireSpan, s *span) {
	switch string(w.name) {
	case "invocation":
		s.kind = workflow
	case "execute_tool (merged)", "execute_tool (merged tools)": // sums up tools that ran side by side
		s.kind = plumbing
	case "call_llm":
		if s.kind != unknown {
			return
		}
		request := w.get("gcp.vertex.agent.llm_request")
		s.kind, s.session = model, name(w.get("gcp.vertex.agent.session_id"))
		s.tokens = w.number("gen_ai.usage.input_tokens") + w.number("gen_ai.usage.output_tokens")
		readMessages(request, s.input.add)
		readMessages(w.get("gcp.vertex.agent.llm_response"), s.output.add)
		if s.output.mayChoose() {
			s.offer.read(request)
		}
	}
	if s.kind == tool && s.arguments == "" {
		s.arguments = clip(w.get("gcp.vertex.agent.tool_call_args"), maxChoice)
	}
}
