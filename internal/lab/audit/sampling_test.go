// Hundreds of audits take too long under the race detector.
//go:build !race

package audit_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// traces returns a recording's spans as OTLP JSON, with a line for each trace that has a model call.
func traces(t *testing.T, r testkit.Recording) (lines []string) {
	var ids []string
	spans := map[string][]string{}
	for _, line := range r.Lines {
		var request struct {
			ResourceSpans []struct {
				ScopeSpans []struct{ Spans []json.RawMessage }
			}
		}
		if err := json.Unmarshal([]byte(line), &request); err != nil {
			t.Fatal(err)
		}
		for _, scope := range request.ResourceSpans[0].ScopeSpans {
			for _, span := range scope.Spans {
				id := string(traceID.Find(span))
				if spans[id] == nil {
					ids = append(ids, id)
				}
				spans[id] = append(spans[id], string(span))
			}
		}
	}
	for _, id := range ids {
		if line := request(spans[id]); strings.Contains(line, "token") {
			lines = append(lines, line)
		}
	}
	return lines
}

var traceID = regexp.MustCompile(`"traceId":"\w+"`)

type tally struct{ right, found int }

func (c *tally) add(found, truth []string) {
	for _, w := range found {
		if c.found++; slices.Contains(truth, w) {
			c.right++
		}
	}
}

func (c *tally) check(t *testing.T, name string, atLeast int) {
	if t.Logf("%s: %d of %d sure findings are true", name, c.right, c.found); c.right < atLeast || 10*c.right < 9*c.found {
		t.Errorf("%s: want 90%%, and at least %d", name, atLeast)
	}
}

func TestOwnRecordingsAndPublicDataGiveTrueFindingsWithAThirdSampledAway(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, r := range testkit.Recordings(t) {
		if r.Possible {
			continue
		}
		var c tally
		all, rounds := traces(t, r), 12
		if len(all) > 10 { // a wrong turn takes four of AutoGen's traces, so few survive
			rounds = 100
		}
		for range rounds {
			kept := slices.DeleteFunc(slices.Clone(all), func(string) bool { return random.IntN(3) == 0 })
			c.add(spell(run(t, kept...).WrongTurns), r.WrongTurns)
		}
		c.check(t, r.Name, 8)
	}
}

// dialogue is a line of a public set of conversations.
type dialogue struct {
	contract.Steps
	WrongTurns []struct {
		Agent  string
		Better string `json:"better_agent"`
	} `json:"wrong_turns"`
}

// traced returns a trace for each of a conversation's messages, as the GenAI conventions would have it.
func traced(c contract.Steps, number int, content bool) (lines []string) {
	var spans, history []string
	id, root, parents, agents := 0, 0, []int{}, map[int]string{}
	span := func(parent int, operation string, attributes ...string) int {
		id++
		pairs := []string{}
		for pair := range slices.Chunk(append(attributes, "gen_ai.operation.name", operation), 2) {
			if value, _ := json.Marshal(pair[1]); content || !strings.HasSuffix(pair[0], "messages") {
				pairs = append(pairs, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%s}}`, pair[0], value))
			}
		}
		at := int64(number)*1e12 + int64(id)*1e9
		spans = append(spans, fmt.Sprintf(`{"traceId":"%016x%016x","spanId":"%016x","parentSpanId":"%016x","startTimeUnixNano":%d,"endTimeUnixNano":%[5]d,"attributes":[%s]}`,
			number+1, len(lines), id, parent, at, strings.Join(pairs, ",")))
		return id
	}
	say := func(role, text string) string {
		message, _ := json.Marshal(map[string]string{"role": role, "content": text})
		return string(message)
	}
	var inputs []string
	for i, s := range c.Steps {
		if s.Type == conversation.User {
			history = append(history, say("user", s.Text))
			root = span(0, "invoke_workflow", "session.id", c.Session)
			parents, inputs, agents = []int{root}, []string{strings.Join(history[max(len(history)-3, 0):], ",")}, map[int]string{}
			continue
		}
		if top := parents[len(parents)-1]; agents[top] != s.Agent {
			parents = append(parents, span(top, "invoke_agent", "gen_ai.agent.name", s.Agent))
			agents[id] = s.Agent
		}
		top := parents[len(parents)-1]
		span(top, "chat", "gen_ai.input.messages", "["+inputs[len(inputs)-1]+"]", "gen_ai.output.messages", "["+say("assistant", s.Text)+"]")
		switch s.Type {
		case conversation.Tool:
			span(top, "execute_tool", "gen_ai.tool.name", s.Name)
		case conversation.Handoff:
			span(top, "execute_tool", "gen_ai.tool.name", "transfer_to_"+s.To)
			parents = parents[:len(parents)-1]
		case conversation.Call:
			parents, inputs = append(parents, span(top, "execute_tool", "gen_ai.tool.name", "ask_"+s.To)), append(inputs, say("user", s.Text))
		default:
			if len(inputs) > 1 {
				parents, inputs = parents[:len(parents)-2], inputs[:len(inputs)-1]
			}
		}
		if i+1 == len(c.Steps) || c.Steps[i+1].Type == conversation.User {
			lines, spans = append(lines, request(spans)), nil
		}
	}
	return lines
}

func TestSampledPublicDataGivesTrueFindings(t *testing.T) {
	for _, name := range []string{"english-sticky", "english-sticky blind", "english-hub", "english-tools", "chinese-sticky"} {
		t.Run(name, func(t *testing.T) {
			file, err := os.Open(testkit.Data(t, "conversations/"+strings.Fields(name)[0]+".jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			var lines, truth []string
			random, decoder := rand.New(rand.NewPCG(5, 6)), json.NewDecoder(file)
			for n := range 150 {
				var d dialogue
				if err := decoder.Decode(&d); err != nil {
					t.Fatal(err)
				}
				for _, w := range d.WrongTurns {
					truth = append(truth, testkit.WrongTurn(d.Session, w.Agent, w.Better))
				}
				lines = append(lines, slices.DeleteFunc(traced(d.Steps, n, !strings.HasSuffix(name, "blind")), func(string) bool { return random.IntN(3) == 0 })...)
			}
			var c tally
			c.add(spell(run(t, lines...).WrongTurns), truth)
			c.check(t, name, len(truth)/6)
		})
	}
}

// BenchmarkAudit runs the command on traces of simulated conversations, one in ten with a wrong turn.
func BenchmarkAudit(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "traces.jsonl")
			file, err := os.Create(path)
			if err != nil {
				b.Fatal(err)
			}
			out := bufio.NewWriter(file)
			for n := range size {
				c := usual(n)
				if n%10 == 0 {
					other := map[string]string{"billing": "rooms", "rooms": "billing"}[c.Steps[1].To]
					c = chat(c.Session, c.Steps[0].Text, other, c.Steps[1].To)
				}
				fmt.Fprintln(out, traced(c, n, true)[0])
			}
			if out.Flush() != nil || file.Close() != nil {
				b.Fatal("could not write the traces")
			}
			for b.Loop() {
				cmd := testkit.Command(b, "audit", path)
				printed, err := cmd.Output()
				if err != nil {
					b.Fatal(err)
				}
				b.Logf("%.90s", printed)
				b.ReportMetric(float64((cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Microseconds())/float64(size), "cpu-µs/conversation")
				b.ReportMetric(peakMB(cmd.ProcessState), "peak-MB")
			}
		})
	}
}

// peakMB reads Maxrss, which Linux counts in kilobytes, and which not every system has.
func peakMB(state *os.ProcessState) float64 {
	var usage struct{ Maxrss float64 }
	encoded, _ := json.Marshal(state.SysUsage())
	_ = json.Unmarshal(encoded, &usage)
	return usage.Maxrss / 1024
}
