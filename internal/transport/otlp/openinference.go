package otlp

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
)

// openInference reads the conventions of that name, whichever framework they describe.
func openInference(w *wireSpan, s *span) {
	switch string(w.get("openinference.span.kind")) {
	case "":
	case "GUARDRAIL", "EVALUATOR":
		s.kind = aside
	case "CHAIN":
		s.kind = workflow
	case "AGENT":
		if named := w.get("agent.name", "graph.node.id"); named != nil {
			s.kind, s.agent = agent, name(named)
		} else if s.kind == unknown { // such as "Agent workflow", which can hold a whole conversation
			s.kind = plumbing
		}
	case "TOOL":
		s.kind, s.tool, s.arguments = tool, name(w.get("tool.name")), clip(w.get("input.value"), maxChoice)
	case "LLM":
		s.kind = model
		openInferenceModel(w, s)
	default:
		s.kind = max(s.kind, plumbing)
	}
}

func openInferenceModel(w *wireSpan, s *span) {
	s.tokens = max(s.tokens, w.number("llm.token_count.prompt")+w.number("llm.token_count.completion"))
	s.cost = max(s.cost, w.number("llm.cost.total"))
	s.output.callsTool = s.output.callsTool || bytes.Contains(w.get("llm.finish_reason"), []byte("tool"))
	// A long history overflows a span's limit on attributes, but input.value stays whole.
	if s.input = (history{}); !readMessages(w.get("input.value"), s.input.add) {
		s.input = history{}
		readFlattened(w, "llm.input_messages.", s.input.add)
	}
	readFlattened(w, "llm.output_messages.", s.output.add)
	if !s.output.mayChoose() {
		return
	}
	var tools []byte
	s.offer = offer{}
	for _, a := range w.attributes {
		if hasPrefix(a.key, "llm.tools.") {
			s.offer.read(a.value)
			tools = append(tools, a.value...)
		}
	}
	if role := string(w.get("llm.input_messages.0.message.role")); role == "system" || role == "developer" {
		s.version = versionOf(w.get("llm.input_messages.0.message.content"), w.get("llm.model_name"), tools)
	}
}

// readFlattened reads messages from attributes such as PREFIX0.message.role.
func readFlattened(w *wireSpan, prefix string, add func(*message)) {
	messages := map[int]*message{}
	for _, a := range w.attributes {
		if !hasPrefix(a.key, prefix) || redacted(a.value) {
			continue
		}
		number, field, _ := bytes.Cut(a.key[len(prefix):], []byte(".message."))
		i, _ := strconv.Atoi(string(number))
		if messages[i] == nil {
			messages[i] = &message{}
		}
		switch m := messages[i]; {
		case string(field) == "role":
			m.role = roleOf(string(a.value))
		case string(field) == "name":
			m.author = name(a.value)
		case string(field) == "content":
			m.text = append(m.text[:0], a.value...) // it repeats the parts, if there are any
		case bytes.HasSuffix(field, []byte("message_content.text")):
			m.addText(a.value)
		case bytes.Contains(field, []byte("tool_call.function.")):
			m.addCall(a.value)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(messages)) {
		add(messages[i])
	}
}
