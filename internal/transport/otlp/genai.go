package otlp

import "bytes"

// genAI reads OpenTelemetry's conventions for generative AI. Pydantic AI and Agent
// Framework need nothing more.
func genAI(w *wireSpan, s *span) {
	s.agent = name(w.get("gen_ai.agent.name"))
	switch string(w.get("gen_ai.operation.name")) {
	case "":
		if string(w.name) == "workflow.build" { // Agent Framework makes a trace of that
			s.kind = plumbing
		}
	case "invoke_workflow":
		s.kind = workflow
	case "invoke_agent":
		s.kind = agent
	case "execute_tool":
		s.kind, s.tool = tool, name(w.get("gen_ai.tool.name"))
		s.arguments = clip(w.get("gen_ai.tool.call.arguments"), maxChoice)
	case "chat", "generate_content", "text_completion":
		s.kind = model
		s.tokens = w.number("gen_ai.usage.input_tokens") + w.number("gen_ai.usage.output_tokens")
		s.cost = w.number("gen_ai.usage.cost", "operation.cost")
		s.output.callsTool = bytes.Contains(w.get("gen_ai.response.finish_reasons"), []byte("tool"))
		readMessages(w.get("gen_ai.input.messages"), s.input.add)
		readMessages(w.get("gen_ai.output.messages"), s.output.add)
		tools := w.get("gen_ai.tool.definitions")
		if s.output.mayChoose() {
			s.offer.read(tools)
			s.version = versionOf(w.get("gen_ai.system_instructions"), w.get("gen_ai.request.model"), tools)
		}
	default:
		s.kind = plumbing
	}
}
