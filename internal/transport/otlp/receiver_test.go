package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// rig is a receiver whose clock the test moves, in front of a store that keeps each id once.
type rig struct {
	*Receiver
	mu       sync.Mutex
	sessions map[string][]contract.ConversationStep
	failure  error
}

func newRig() *rig {
	r := &rig{sessions: map[string][]contract.ConversationStep{}}
	r.Receiver = NewReceiver(func(_ context.Context, in contract.Steps) (contract.StepsReceipt, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.failure != nil {
			return contract.StepsReceipt{}, r.failure
		}
		key := strings.TrimPrefix(in.Namespace+"/"+in.Session, "/")
		for _, step := range in.Steps {
			if !slices.ContainsFunc(r.sessions[key], func(s contract.ConversationStep) bool { return s.ID == step.ID }) {
				r.sessions[key] = append(r.sessions[key], step)
			}
		}
		return contract.StepsReceipt{}, in.Validate()
	}, slog.New(slog.DiscardHandler))
	return r
}

func (r *rig) post(form string, body []byte, encoding ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodPost, "/v1/traces", bytes.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"Content-Type": {form}, "Content-Encoding": encoding}
	r.ServeHTTP(answer, request)
	return answer
}

func (r *rig) send(t testing.TB, spans ...*tracepb.Span) {
	t.Helper()
	if answer := r.post(protobufType, encode(spans...)); answer.Code != http.StatusOK || answer.Body.Len() > 0 {
		t.Fatalf("got %d %q", answer.Code, answer.Body)
	}
}

// wait lets time pass since the latest span, and collects four times a second at its end.
func (r *rig) wait(d time.Duration) {
	for left := min(d, 4*time.Second); left >= 0; left -= collectEvery {
		r.deliver(context.Background(), time.Now().Add(d-left), false)
	}
}

// story spells a session's steps.
func (r *rig) story(session string) string {
	var words []string
	for _, s := range r.sessions[session] {
		marks := map[bool]string{true: "…"}[s.Gap] + map[bool]string{true: ">"}[s.Parent != ""]
		words = append(words, strings.Join(strings.Fields(fmt.Sprint(marks, " ", s.Agent, " ", s.Type, " ", s.To, s.Name, " ", s.Text)), " ")+
			map[bool]string{true: "?"}[s.Question])
	}
	return strings.Join(words, "; ")
}

func (r *rig) notes() (notes string) {
	for _, note := range r.Status().Notes {
		notes += fmt.Sprintf("%s %d ", note.Reason, note.Traces)
	}
	return strings.TrimSpace(notes)
}

func encode(spans ...*tracepb.Span) []byte {
	body, _ := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: spans}}}}})
	return body
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func text(value string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: value}}
}

// spanOf makes a span that starts at its id in seconds, in the trace of its id's hundreds.
func spanOf(id, parent int, name string, attributes ...string) *tracepb.Span {
	s := &tracepb.Span{
		TraceId: fmt.Appendf(nil, "%16d", id/100), SpanId: fmt.Appendf(nil, "%8d", id), Name: name,
		StartTimeUnixNano: uint64(id) * 1e9, EndTimeUnixNano: uint64(id)*1e9 + 5e8,
	}
	if parent != 0 {
		s.ParentSpanId = fmt.Appendf(nil, "%8d", parent)
	}
	for pair := range slices.Chunk(attributes, 2) {
		s.Attributes = append(s.Attributes, &commonpb.KeyValue{Key: pair[0], Value: text(pair[1])})
	}
	return s
}

func agentSpan(id, parent int, name string) *tracepb.Span {
	return spanOf(id, parent, "", "gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", name, "session.id", "s")
}

func toolSpan(id, parent int, name string) *tracepb.Span {
	return spanOf(id, parent, "", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", name)
}

// chatSpan has the user's messages as its input, and a reply or, after a slash, a tool call as its output.
func chatSpan(id, parent int, output string, messages ...string) *tracepb.Span {
	var input []string
	for _, m := range messages {
		input = append(input, fmt.Sprintf(`{"role": "user", "parts": [{"type": "text", "content": %q}]}`, m))
	}
	part := fmt.Sprintf(`{"type": "text", "content": %q}`, output)
	if tool, ok := strings.CutPrefix(output, "/"); ok {
		part = fmt.Sprintf(`{"type": "tool_call", "name": %q, "arguments": {}}`, tool)
	}
	return spanOf(id, parent, "", "gen_ai.operation.name", "chat", "gen_ai.input.messages", "["+strings.Join(input, ",")+"]",
		"gen_ai.output.messages", `[{"role": "assistant", "parts": [`+part+`]}]`)
}

func workflowSpan(id int) *tracepb.Span {
	return spanOf(id, 0, "", "gen_ai.operation.name", "invoke_workflow")
}

func TestSpansBecomeSteps(t *testing.T) {
	const answered = "a user Hi; a reply"
	failed := chatSpan(2, 1, "", "Hi")
	failed.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR}
	withInput := func(key, input string) []*tracepb.Span {
		return []*tracepb.Span{agentSpan(1, 0, "a"), spanOf(2, 1, "", "gen_ai.operation.name", "chat", key, input)}
	}
	for _, c := range []struct {
		name         string
		spans        []*tracepb.Span
		story, notes string
	}{
		{"a question is told from its words, which are not kept", []*tracepb.Span{agentSpan(1, 0, "a"), chatSpan(2, 1, "Which?", "Hi")}, answered + "?", ""},
		{"a failed model call ends the turn", []*tracepb.Span{agentSpan(1, 0, "a"), failed}, "a user Hi; a error", ""},
		{"a photo does not inherit the text before it", withInput("gen_ai.input.messages",
			`[{"role":"user","parts":[{"type":"text","content":"Refund"}]},{"role":"user","parts":[{"content":"iVBOR","type":"blob"}]}]`),
			"… a user; a reply", "no_content 1 sampled 1"},
		{"a tool's result in the user's role is no message", withInput("gen_ai.input.messages",
			`[{"role":"user","content":"Hi"},{"content":[{"type":"tool_result","content":"Balance 12"}],"role":"user"}]`), "… " + answered, "sampled 1"},
		{"LangChain's JavaScript names a role by its class", []*tracepb.Span{agentSpan(1, 0, "a"), spanOf(2, 1, "", "openinference.span.kind", "LLM", "input.value",
			`{"messages":[[{"type":"constructor","id":["messages","HumanMessage"],"kwargs":{"content":"Hi","id":"7"}}]]}`)}, answered, ""},
		{"a user may begin as a framework's note does", []*tracepb.Span{agentSpan(1, 0, "a"), chatSpan(2, 1, "Oh", "Transferred to the wrong account")},
			"a user Transferred to the wrong account; a reply", ""},
		{"a transfer of money is work", []*tracepb.Span{
			agentSpan(1, 0, "a"), chatSpan(2, 1, "/transfer_to_savings", "Hi"), toolSpan(3, 1, "transfer_to_savings"), chatSpan(4, 1, "It is done", "Hi"),
		}, "a user Hi; a tool transfer_to_savings; a reply", ""},
		{"a tool of any name can hand off", []*tracepb.Span{
			workflowSpan(1), agentSpan(2, 1, "a"), chatSpan(3, 2, "/go_billing", "Hi"), toolSpan(4, 2, "go_billing"), agentSpan(5, 1, "Billing"), chatSpan(6, 5, "Yes", "Hi"),
		}, "a user Hi; a handoff Billing; Billing reply", ""},
		{"a pipeline makes no handoffs", []*tracepb.Span{
			workflowSpan(1), agentSpan(2, 1, "writer"), chatSpan(3, 2, "A draft", "Hi"), agentSpan(4, 1, "critic"), chatSpan(5, 4, "Too short", "A draft"),
			agentSpan(6, 1, "writer"), chatSpan(7, 6, "A long one", "Too short"),
		}, "writer user Hi; writer reply; critic reply; writer reply", ""},
		{"a program hands off to the agent that its router names", []*tracepb.Span{
			agentSpan(98, 0, "a"), chatSpan(99, 98, `{"next": "billing"}`, "Hi"), agentSpan(100, 0, "billing"), chatSpan(101, 100, "Yes", "Hi"),
		}, "a user Hi; a reply; a handoff billing; billing reply", ""},
		{"agents that share a default name go by their tools'", []*tracepb.Span{
			agentSpan(1, 0, "a"), chatSpan(2, 1, "/research", "Hi"), toolSpan(3, 1, "research"), agentSpan(4, 3, "a"), chatSpan(5, 4, "Found", "Look"), chatSpan(6, 1, "Here", "Hi"),
		}, "a user Hi; a call research Look; > research reply; a reply", ""},
		{"a tool that asks a model calls no agent", []*tracepb.Span{
			agentSpan(1, 0, "a"), chatSpan(2, 1, "/sum_up", "Hi"), toolSpan(3, 1, "sum_up"), chatSpan(4, 3, "Short", "Long"), chatSpan(5, 1, "Here", "Hi"),
		}, "a user Hi; a tool sum_up; a reply", ""},
		{"one trace can hold a conversation", []*tracepb.Span{
			spanOf(1, 0, "main"), agentSpan(2, 1, "a"), chatSpan(3, 2, "Yes", "Hi"), agentSpan(4, 1, "a"), chatSpan(5, 4, "Bye", "Hi", "Thanks"),
		}, answered + "; a user Thanks; a reply", ""},
		{"a message that was sampled away leaves a gap", []*tracepb.Span{
			agentSpan(1, 0, "a"), chatSpan(2, 1, "Yes", "Hi"), agentSpan(101, 0, "a"), chatSpan(102, 101, "Bye", "Hi", "Lost", "Thanks"),
		}, answered + "; … a user Thanks; a reply", "sampled 1"},
		{"a reply does not wait for a root that never comes", []*tracepb.Span{agentSpan(2, 1, "a"), chatSpan(3, 2, "Yes", "Hi")}, answered, ""},
		{"an agent at work is waited for", []*tracepb.Span{agentSpan(3, 2, "b"), chatSpan(4, 3, "Yes", "Task"), chatSpan(5, 1, "/ask_b", "Hi")}, "", ""},
		{"an adapter's run is left to the adapter", []*tracepb.Span{spanOf(1, 0, "cadmas.conversation"), agentSpan(2, 1, "a")}, "", "adapter 1"},
		{"the sidecar's own spans are no agents", []*tracepb.Span{
			spanOf(1, 0, "invoke_agent a", "gen_ai.operation.name", "invoke_agent", "cadmas.decision.id", "d"), spanOf(101, 0, "cadmas.handoff a"),
		}, "", ""},
		{"a trace of another kind is counted", []*tracepb.Span{spanOf(1, 0, "GET /"), spanOf(2, 1, "SELECT")}, "", "not_understood 1"},
		{"so is a model call without an agent", []*tracepb.Span{chatSpan(1, 0, "Yes", "Hi")}, "", "no_agent 1"},
		{"and a trace without a session", []*tracepb.Span{spanOf(1, 0, "", "gen_ai.operation.name", "invoke_agent"), chatSpan(2, 1, "Yes", "Hi")}, "", "no_session 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig()
			r.send(t, c.spans...)
			if r.wait(4 * time.Second); r.story("s") != c.story || r.notes() != c.notes {
				t.Errorf("got %q with notes %q,\nwant %q with notes %q", r.story("s"), r.notes(), c.story, c.notes)
			}
		})
	}
}

func TestAHandoffSaysWhatItTookAndWhoWasOnOffer(t *testing.T) {
	for _, recording := range testkit.Recordings(t) {
		r := newRig()
		for _, line := range recording.Lines {
			r.post(jsonType, []byte(line))
		}
		if r.wait(4 * time.Second); r.sessions["h1"] == nil {
			continue
		}
		// Each scripted call takes 25 tokens, and this conversation has one choice, one tool and one answer.
		tokens, want := 0.0, 75.0
		for _, s := range r.sessions["h1"] {
			if s.Tokens != nil {
				tokens += *s.Tokens
			}
		}
		if strings.Contains(recording.Name, "tools") || strings.HasPrefix(recording.Name, "strands") {
			want += 25 // the first agent speaks once more
		}
		if tokens != want {
			t.Errorf("%s: %v tokens, want %v", recording.Name, tokens, want)
		}
		choice := r.sessions["h1"][1]
		if slices.Contains([]string{"traces", "autogen-handoffs", "langgraph-handoffs", "langgraph-tools", "pydantic-tools-stream"}, recording.Name) &&
			(!slices.Equal(choice.Specialists, []string{"billing", "bookings", "housekeeping"}) || choice.Version != r.sessions["h2"][1].Version || choice.Version == "") {
			t.Errorf("%s: the choice is %+v", recording.Name, choice)
		}
	}
}

func TestEveryEncodingOrderAndRepeatGivesTheSameSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, recording := range testkit.Recordings(t) {
		plain, mixed := newRig(), newRig()
		var spans []*tracepb.Span
		for _, line := range recording.Lines {
			plain.post(jsonType+"; charset=utf-8", zipped([]byte(line)), "gzip")
			spans = append(spans, testkit.Spans(testkit.ParseOTLP(t, line))...)
		}
		spans = append(spans, spans[:len(spans)/2]...)
		random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
		for batch := range slices.Chunk(spans, 1+random.IntN(40)) {
			mixed.send(t, batch...)
		}
		plain.wait(4 * time.Second)
		mixed.wait(4 * time.Second)
		mixed.send(t, spans[:20]...) // a retry, long after
		mixed.wait(time.Hour)
		if len(plain.sessions) != 6 || !reflect.DeepEqual(plain.sessions, mixed.sessions) || strings.Contains(plain.notes(), "sampled") {
			t.Errorf("%s: notes %q, steps\n%v\nand\n%v", recording.Name, plain.notes(), plain.sessions, mixed.sessions)
		}
	}
}

func TestMessagesCanBeStructuredValuesAndAResourceNamesTheNamespace(t *testing.T) {
	const line = `{"resourceSpans": [{"scopeSpans": [{"spans": [
	{"traceId": "0af7651916cd43dd8448eb211c80319c", "spanId":"00f067aa0ba902b7", "attributes": [
		{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}, {"key": "gen_ai.agent.name", "value": {"stringValue": "a"}},
		{"key": "session.id", "value": {"intValue": 17}},
		{"key": "gen_ai.input.messages", "value": {"arrayValue": {"values": [{"kvlistValue": {"values": [
			{"key": "role", "value": {"stringValue": "user"}}, {"key": "empty", "value": {}}, {"key": "content", "value": {"stringValue": "\"Hi\""}}]}}]}}}]}]}],
	"resource": {"attributes": [{"key": "cadmas.namespace", "value": {"stringValue": "shop"}}]}}]}`
	binary, _ := proto.Marshal(testkit.ParseOTLP(t, strings.ReplaceAll(line, `Id": "`, `Id":"`)))
	for form, body := range map[string][]byte{jsonType: []byte(line), protobufType: binary} {
		r := newRig()
		r.post(form, body)
		if r.wait(4 * time.Second); r.story("shop/17") != `a user "Hi"; a reply` {
			t.Errorf("%s gave %v", form, r.sessions)
		}
	}
}

func TestATraceThatStaysIncompleteIsReadWithGaps(t *testing.T) {
	r := newRig()
	r.send(t, workflowSpan(1), agentSpan(2, 1, "a"), chatSpan(3, 2, "Yes", "Hi"), agentSpan(5, 4, "b"))
	if r.wait(traceTimeout - time.Second); r.story("s") != "" || r.Status().Waiting != 1 {
		t.Fatalf("too soon: %s", r.story("s"))
	}
	if r.wait(traceTimeout + 4*time.Second); r.story("s") != "… a user Hi; a reply; … b user; b reply" || r.notes() != "incomplete 1" {
		t.Errorf("got %q and %q", r.story("s"), r.notes())
	}
}

func TestLateSpansAddToATraceThatWasRead(t *testing.T) {
	r := newRig()
	r.send(t, agentSpan(2, 1, "a"), chatSpan(3, 2, "Yes", "Hi"))
	r.wait(4 * time.Second)
	r.send(t, agentSpan(4, 1, "a"), chatSpan(5, 4, "Bye", "Hi", "Thanks"), spanOf(1, 0, "main"))
	if r.wait(4 * time.Second); r.story("s") != "a user Hi; a reply; a user Thanks; a reply" || r.Status().Read != 1 {
		t.Errorf("got %q and %+v", r.story("s"), r.Status())
	}
}

func TestBadRequestsAreRefusedInTheirOwnEncoding(t *testing.T) {
	deep := text("")
	for range 1000 {
		deep = &commonpb.AnyValue{Value: &commonpb.AnyValue_ArrayValue{ArrayValue: &commonpb.ArrayValue{Values: []*commonpb.AnyValue{deep}}}}
	}
	nested := spanOf(1, 0, "")
	nested.Attributes = []*commonpb.KeyValue{{Key: "k", Value: deep}}
	whole := zipped(encode(spanOf(1, 0, "")))
	for _, c := range []struct {
		name, form, encoding string
		body                 []byte
		status               int
		says                 string
	}{
		{"another type", "text/plain", "", nil, 415, "application/x-protobuf"},
		{"another compression", jsonType, "br", nil, 415, "gzip"},
		{"JSON as protobuf", protobufType, "", []byte(`{"resourceSpans": []}`), 400, "protobuf"},
		{"cut JSON", jsonType, "", []byte(`{"resourceSpans": [{"scopeSpans"`), 400, "not valid OTLP"},
		{"two requests in one", jsonType, "", []byte("{}\n{}"), 400, "one request at a time"},
		{"cut gzip", protobufType, "gzip", whole[:len(whole)-4], 400, "unexpected EOF"},
		{"deep protobuf", protobufType, "", encode(nested), 400, "nested"},
		{"deep JSON", jsonType, "", []byte(`{"data":` + strings.Repeat("[", 1<<20)), 400, "nested"},
		{"endless gzip", jsonType, "gzip", bytes.Repeat(zipped(make([]byte, 1<<20)), 4000), 413, "64 MiB"},
		{"too many spans", protobufType, "", bytes.Repeat(encode(spanOf(1, 0, "")), 100_000), 413, "10,000"},
	} {
		r := newRig()
		answer := r.post(c.form, c.body, c.encoding)
		var status statuspb.Status
		if c.form == protobufType {
			_ = proto.Unmarshal(answer.Body.Bytes(), &status)
		} else {
			_ = json.Unmarshal(answer.Body.Bytes(), &status)
		}
		if answer.Code != c.status || !strings.Contains(status.GetMessage(), c.says) || r.Status().Spans != 0 || r.arriving.Load() != 0 {
			t.Errorf("%s: got %d %.300q", c.name, answer.Code, answer.Body)
		}
	}
}

func TestSomeSpansCanBeRejectedAndTheRestKept(t *testing.T) {
	r, spans := newRig(), []*tracepb.Span{{Name: "no ids"}}
	for i := range maxTraceSpans + 2 {
		spans = append(spans, spanOf(1, 0, ""))
		spans[i+1].SpanId = fmt.Appendf(nil, "%8d", i)
	}
	var response collectorpb.ExportTraceServiceResponse
	answer := r.post(protobufType, encode(spans...))
	if err := proto.Unmarshal(answer.Body.Bytes(), &response); err != nil || answer.Code != http.StatusOK ||
		response.GetPartialSuccess().GetRejectedSpans() != 3 || r.Status().Spans != maxTraceSpans {
		t.Errorf("got %d %v, %+v", answer.Code, &response, r.Status())
	}
	answer = r.post(jsonType, []byte(`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "base64==", "spanId": "x"}]}]}]}`))
	if !strings.Contains(answer.Body.String(), `"rejectedSpans":"1"`) {
		t.Errorf("got %s", answer.Body)
	}
}

func TestSendersAreToldToRetryUntilThereIsRoom(t *testing.T) {
	r := newRig()
	orphans := func(n int) (spans []*tracepb.Span) {
		for i := range 100 {
			spans = append(spans, chatSpan(100*(100*n+i)+2, 1, "Yes", strings.Repeat("x", maxText)))
		}
		return spans
	}
	n := 0
	for ; r.post(protobufType, encode(orphans(n)...)).Code == http.StatusOK; n++ {
		if n*100*maxText > maxHeld {
			t.Fatal("it holds more than its bound")
		}
	}
	if answer := r.post(protobufType, encode(orphans(n)...)); answer.Code != http.StatusServiceUnavailable || answer.Header().Get("Retry-After") == "" {
		t.Fatalf("got %d %v", answer.Code, answer.Header())
	}
	r.wait(0)
	if r.send(t, orphans(n)...); !strings.Contains(r.notes(), "incomplete") {
		t.Errorf("the traces that made room were not counted: %s", r.notes())
	}
}

func TestStepsOutlastAFailingStoreAndAShutdown(t *testing.T) {
	r := newRig()
	r.failure = contract.StorageUnavailable.Errorf("the disk is full")
	r.send(t, agentSpan(1, 0, "a"), chatSpan(2, 1, "Yes", "Hi"))
	r.wait(4 * time.Second)
	next := []*tracepb.Span{agentSpan(101, 0, "a"), chatSpan(102, 101, "Bye", "Hi", "Thanks")}
	if answer := r.post(protobufType, encode(next...)); answer.Code != http.StatusServiceUnavailable {
		t.Errorf("got %d", answer.Code)
	}
	r.failure = nil
	r.wait(0)
	r.send(t, next...)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if r.Run(stopped); r.story("s") != "a user Hi; a reply; a user Thanks; a reply" {
		t.Errorf("got %q", r.story("s"))
	}

	r.failure = contract.LimitExceeded.Errorf("the session is too long")
	r.send(t, agentSpan(201, 0, "a"))
	if r.wait(4 * time.Second); !strings.Contains(fmt.Sprint(r.Status()), "too long") || r.unstored != nil {
		t.Errorf("a refusal gave %+v", r.Status())
	}
}

func FuzzAnyRequestIsAnswered(f *testing.F) {
	f.Add(encode(agentSpan(1, 0, "a"), chatSpan(2, 1, "/ask_b", "Hi"), toolSpan(3, 1, "ask_b"), agentSpan(4, 3, "b"), agentSpan(5, 3, "user")))
	f.Add(encode(agentSpan(1, 2, "a"), agentSpan(2, 1, "b"), toolSpan(3, 3, "transfer_to_agent")))
	f.Add([]byte(testkit.Recordings(f)[0].Lines[0]))
	f.Fuzz(func(t *testing.T, body []byte) {
		r := newRig()
		for _, form := range []string{protobufType, jsonType} {
			if code := r.post(form, body).Code; code != http.StatusOK && code != http.StatusBadRequest {
				t.Errorf("got %d", code)
			}
		}
		r.deliver(t.Context(), time.Now(), true)
		_ = NewAssembler(func(contract.Steps) error { return nil }).Decode(bytes.NewReader(body))
	})
}

func BenchmarkTranslation(b *testing.B) {
	var bodies [][]byte
	spans := 0
	for _, recording := range testkit.Recordings(b) {
		for _, line := range recording.Lines {
			data := testkit.ParseOTLP(b, line)
			body, _ := proto.Marshal(data)
			bodies, spans = append(bodies, body), spans+len(testkit.Spans(data))
		}
	}
	for b.Loop() {
		a := newAssembler()
		for _, body := range bodies {
			batch := &batch{}
			if err := batch.decodeProtobuf(body); err != nil {
				b.Fatal(err)
			}
			a.add(batch, time.Time{})
		}
		a.collect(time.Time{}, true)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*spans), "ns/span")
}
