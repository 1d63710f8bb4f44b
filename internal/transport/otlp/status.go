package otlp

import (
	"cmp"
	"slices"

	"cadmas/internal/contract"
)

// reason is what became of a trace.
type reason string

const (
	understood    reason = "understood"
	notUnderstood reason = "not_understood"
	noAgent       reason = "no_agent"
	noSession     reason = "no_session"
	noContent     reason = "no_content"
	incomplete    reason = "incomplete"
	sampled       reason = "sampled"
	adapted       reason = "adapter"
	refused       reason = "refused"
)

var details = map[reason]string{
	notUnderstood: "No span has gen_ai.operation.name or openinference.span.kind, so these were skipped. " +
		"If agents ran in them, turn on your framework's own tracing, or install its OpenInference instrumentor.",
	noAgent: "These have model calls or tools but no agent's span, so they were skipped. " +
		"Instrument the agent framework, and not only the model's client.",
	noSession: "These name no session, so each was read as a conversation of its own. " +
		"Set session.id or gen_ai.conversation.id on a span around each run.",
	noContent: "These have no message content, so only agents that handed on without working can be found, and triage learns nothing. " +
		"For ADK, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY; for Agent Framework, ENABLE_SENSITIVE_DATA=true; " +
		"for Pydantic AI, include_content=True. For OpenInference, unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS, " +
		"and for Strands, take gen_ai_unredacted_attributes out of OTEL_SEMCONV_STABILITY_OPT_IN.",
	incomplete: "Spans of these never came, so wrong turns in them may be missed. Send all spans of a trace to the same place.",
	sampled:    "Earlier parts of these conversations are missing, as after sampling. Nothing is concluded or learned across such a gap.",
	adapted:    "An adapter reports these conversations, so their spans were skipped and each counts once.",
}

func reasonsFor(t *tree, turns []*turn) (reasons []reason) {
	if t.torn() {
		reasons = append(reasons, incomplete)
	}
	switch {
	case len(turns) > 0:
		reasons = append(reasons, understood)
	case t.kinds[model] || t.kinds[tool]:
		return append(reasons, noAgent)
	case !slices.Contains(t.kinds[plumbing:], true):
		return append(reasons, notUnderstood)
	default:
		return reasons
	}
	if t.session == "" && turns[0].team == "" {
		reasons = append(reasons, noSession)
	}
	if !slices.ContainsFunc(turns, func(t *turn) bool { return t.input.message != 0 || t.output.spoke }) {
		reasons = append(reasons, noContent)
	}
	return reasons
}

type tally struct {
	spans, rejected int
	notes           map[reason]*contract.TraceNote
}

func (t *tally) count(r reason, id traceID, n int) *contract.TraceNote {
	if t.notes[r] == nil {
		t.notes[r] = &contract.TraceNote{Reason: string(r), Detail: details[r]}
	}
	if t.notes[r].Traces += n; n > 0 {
		t.notes[r].TraceID = id.String()
	}
	return t.notes[r]
}

func (t *tally) recount(id traceID, trace *trace, reasons []reason) {
	for _, r := range trace.counted {
		t.count(r, id, -1)
	}
	for _, r := range reasons {
		t.count(r, id, 1)
	}
	trace.counted = reasons
}

// Status says what has become of the spans so far, with the commonest note first.
func (a *Assembler) Status() contract.TraceStatus {
	status := contract.TraceStatus{Spans: a.spans, Rejected: a.rejected, Waiting: a.waiting.Len(), Notes: []contract.TraceNote{}}
	for r, note := range a.notes {
		if r == understood {
			status.Read = note.Traces
		} else if note.Traces > 0 {
			status.Notes = append(status.Notes, *note)
		}
	}
	slices.SortFunc(status.Notes, func(a, b contract.TraceNote) int { return cmp.Or(b.Traces-a.Traces, cmp.Compare(a.Reason, b.Reason)) })
	return status
}

func (t *tally) refuse(steps contract.Steps, err error) {
	note := t.count(refused, traceID{}, 1)
	note.Detail, note.TraceID = "Their steps were refused: "+err.Error()+".", steps.Steps[0].TraceID
}
