package otlp

import (
	"bytes"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
)

// maxChoice is how much is held of a tool's arguments.
const maxChoice = 2 << 10

// role is who wrote a message.
type role uint8

const (
	unseen role = iota
	fromUser
	fromAgent
	fromTool
	fromPeer // a framework's note, or another agent's words, in the user's role
)

func roleOf(name string) role {
	switch name {
	case "user", "human":
		return fromUser
	case "assistant", "model", "ai":
		return fromAgent
	case "tool", "function", "function_call_output", "tool_call_response", "tool_result":
		return fromTool
	}
	return unseen
}

// frameworkNote matches what ADK, Strands, AutoGen and Agent Framework write in the user's role.
var frameworkNote = regexp.MustCompile(`^(For context:(\n\[| below is a transcript)|Context:\n(Handoff Message|User Request): |` +
	`Original Task: |Transferred to .+, adopting the role of |User did not respond\. Continue)`)

// isUser reports whether an agent's name stands for the user, as AutoGen's "user" and "user_proxy" do.
func isUser(name string) bool { return slices.Contains([]string{"user", "userproxy"}, slug(name)) }

// message is one message of a model's input or output.
type message struct {
	role   role
	author string
	// call has the names and arguments of the tools that it calls.
	text, call []byte
}

func (m *message) addText(text []byte) {
	if len(m.text) > 0 && len(m.text) <= maxText && !bytes.Equal(m.text, text) {
		m.text = append(append(m.text, '\n'), text...)
	} else if len(m.text) == 0 {
		m.text = append(m.text, text...)
	}
}

func (m *message) addCall(part []byte) { m.call = append(append(m.call, part...), ' ') }

// history is what a model's input shows of the conversation.
type history struct {
	// text is the user's latest message. message is its hash and earlier that of the
	// one before, or 0 for one without text.
	text             string
	message, earlier uint32
	// user is the name under which the user writes, if any, and last is who wrote last.
	user string
	last role
}

func (h *history) add(m *message) {
	if m.role == unseen {
		return
	}
	if h.last == unseen && m.role == fromUser {
		h.user = m.author
	}
	if h.last = m.role; m.role != fromUser {
		return
	}
	if frameworkNote.Match(m.text[:min(len(m.text), 300)]) || (m.author != h.user && m.author != "" && !isUser(m.author)) {
		h.last = fromPeer
		return
	}
	if redacted(m.text) {
		m.text = m.text[:0]
	}
	h.text, h.message, h.earlier = clip(m.text, maxText), crc32.ChecksumIEEE(m.text), h.message
}

// answer is what a model's output shows. Its words are not kept.
type answer struct {
	seen, spoke, asks, callsTool bool
	// choice is where it may name the next agent: its tool calls, its JSON or a single word.
	choice string
}

func (a *answer) add(m *message) {
	text := bytes.TrimSpace(m.text)
	a.seen = a.seen || len(text)+len(m.call) > 0
	if len(m.call) > 0 {
		a.callsTool, a.choice = true, clip(append([]byte(a.choice), m.call...), maxChoice)
	} else if hasPrefix(text, "{") || (len(text) > 0 && len(text) <= 64 && !bytes.ContainsRune(text, ' ')) {
		a.choice = clip(text, maxChoice)
	}
	if len(text) > 0 {
		a.spoke, a.asks = true, conversation.Asks(string(text))
	}
}

// mayChoose reports whether the answer can lead to a handoff or a call.
func (a *answer) mayChoose() bool { return !a.seen || a.choice != "" }

// readMessages reads a list of messages, or a request or response that has one, and
// reports whether it found any. It knows the shapes of the GenAI conventions, OpenAI,
// Gemini, Anthropic, Bedrock and LangChain, which differ in little but their keys.
func readMessages(document []byte, add func(*message)) (found bool) {
	if len(document) == 0 {
		return false
	}
	r, m := newJSONReader(bytes.NewBuffer(document)), &message{}
	one := func() {
		*m = message{text: m.text[:0], call: m.call[:0]}
		if r.PeekKind() == '"' {
			m.role = fromUser
		}
		if m.read(r); r.err == nil && m.role != unseen {
			found = true
			add(m)
		}
	}
	var list func()
	list = func() {
		if r.PeekKind() == '[' {
			r.elements(list)
		} else {
			one()
		}
	}
	if r.PeekKind() == '[' {
		list()
	} else {
		for key := range r.members {
			if is(key, "messages", "input", "contents", "content") {
				list()
			}
		}
	}
	return found && r.err == nil
}

// messageOf reads a message's content, which is a list of parts or plain text.
func messageOf(from role, content []byte) *message {
	m, r := &message{role: from}, newJSONReader(bytes.NewBuffer(content))
	if m.read(r); r.err != nil || !hasPrefix(content, "[{") {
		return &message{role: from, text: content}
	}
	return m
}

// read adds a text, a part or a list of them to the message.
func (m *message) read(r *jsonReader) {
	switch r.PeekKind() {
	case '"':
		m.addText(r.text())
	case '[':
		r.elements(func() { m.read(r) })
	default:
		m.readPart(r)
	}
}

func (m *message) readPart(r *jsonReader) {
	var kind, named string
	var arguments []byte
	before := len(m.text)
	for key := range r.members {
		switch string(key) {
		case "role":
			if from := roleOf(string(r.text())); m.role != fromTool {
				m.role = from
			}
		case "type":
			kind = string(r.text())
		case "id": // in LangChain's JavaScript, only the path of a message's class tells its role
			if class := r.text(); bytes.Contains(class, []byte(`"HumanMessage`)) {
				m.role = fromUser
			} else if bytes.Contains(class, []byte(`"ToolMessage`)) {
				m.role = fromTool
			}
		case "thought":
			kind = strings.Replace(string(r.text()), "true", "thought", 1)
		case "name":
			named = string(r.text())
		case "arguments", "args", "input":
			arguments = append(r.text(), ' ')
		case "function_response", "functionResponse", "toolResult":
			if r.PeekKind() == '{' {
				m.role = fromTool
			}
		case "content", "parts", "text", "kwargs", "tool_calls", "function", "function_call", "functionCall", "toolUse":
			m.read(r)
		}
	}
	switch from := roleOf(kind); {
	case arguments != nil || kind == "tool_call":
		m.addCall(append([]byte(named+" "), arguments...))
		m.role = max(m.role, fromAgent)
	case from != unseen:
		m.role, m.author = from, name([]byte(named))
	case !slices.Contains([]string{"", "false", "text", "input_text", "output_text", "message", "constructor"}, kind):
		m.text = m.text[:before] // thoughts, pictures and files
	case named != "":
		m.author = name([]byte(named))
	}
}

// offer is what a model could choose from: its tools, and the agents that a tool lists.
type offer struct{ tools, agents []string }

func (o *offer) read(definitions []byte) {
	if len(definitions) > 0 {
		o.walk(newJSONReader(bytes.NewBuffer(definitions)), &o.tools)
	}
}

func (o *offer) walk(r *jsonReader, names *[]string) {
	switch r.PeekKind() {
	case '[':
		r.elements(func() { o.walk(r, names) })
	case '"':
		if text := r.text(); len(*names) < contract.MaxAgents {
			*names = append(*names, name(text))
		}
	default:
		for key := range r.members {
			if is(key, "name", "config", "tools", "function", "function_declarations", "parameters", "parameters_json_schema", "properties") {
				o.walk(r, names)
			} else if is(key, "agent_name") || (is(key, "enum") && names == &o.agents) {
				o.walk(r, &o.agents)
			}
		}
	}
}
