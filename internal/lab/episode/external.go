package episode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"cadmas/internal/contract"
)

// External is another router, run as a program. It reads one JSON message a line
// and answers each handoff with a line; docs/guides/replay.md gives the protocol.
type External struct {
	name      string
	kill      context.CancelFunc
	process   *exec.Cmd
	stdin     io.Closer
	messages  *json.Encoder
	answers   *json.Decoder
	episode   sync.Mutex // held while the program plays one
	decisions int
}

// answerTimeout is how long the program may take over one handoff, its start included.
const answerTimeout = 2 * time.Minute

// StartExternal starts a program, which runs until Close or the end of ctx.
func StartExternal(ctx context.Context, program string, stderr io.Writer) (*External, error) {
	ctx, kill := context.WithCancel(ctx)
	r := &External{name: strings.TrimSuffix(filepath.Base(program), filepath.Ext(program)), kill: kill, process: exec.CommandContext(ctx, program)}
	r.process.Stderr, r.process.WaitDelay = stderr, time.Second
	stdin, inErr := r.process.StdinPipe()
	stdout, outErr := r.process.StdoutPipe()
	if err := cmp.Or(inErr, outErr, r.process.Start()); err != nil {
		kill()
		return nil, fmt.Errorf("start the rival: %w; give the path of an executable file", err)
	}
	r.stdin, r.messages, r.answers = stdin, json.NewEncoder(stdin), json.NewDecoder(stdout)
	return r, nil
}

// Close ends the program's input, and kills it if it does not then stop.
func (r *External) Close() {
	_ = r.stdin.Close()
	defer time.AfterFunc(5*time.Second, r.kill).Stop()
	_ = r.process.Wait() // its answers have been scored, or their absence reported
	r.kill()
}

// Contender returns the router under the name of its program.
func (r *External) Contender() Contender {
	return Contender{Name: r.name, Start: func(seed uint64) (Router, func(), error) {
		r.episode.Lock()
		if err := r.send("episode", map[string]uint64{"seed": seed}); err != nil {
			r.episode.Unlock()
			return nil, nil, err
		}
		return r, r.episode.Unlock, nil
	}}
}

// PutAgent tells the program nothing: the protocol has no declarations.
func (r *External) PutAgent(_ context.Context, _, _ string, agent contract.Agent) (contract.Agent, error) {
	return agent, nil
}

// Handoff numbers the handoff, as its request_id, and waits for the answer.
func (r *External) Handoff(_ context.Context, h contract.Handoff) (contract.Decision, error) {
	r.decisions++
	h.RequestID = fmt.Sprint(r.decisions)
	if err := r.send("handoff", h); err != nil {
		return contract.Decision{}, err
	}
	defer time.AfterFunc(answerTimeout, r.kill).Stop()
	var answer struct{ Agent string }
	if err := r.answers.Decode(&answer); errors.Is(err, io.EOF) {
		return contract.Decision{}, fmt.Errorf("the rival ended, or gave no answer in %v; it must flush each line", answerTimeout)
	} else if err != nil {
		return contract.Decision{}, fmt.Errorf(`read the rival's answer: %w; it must write only lines such as {"agent": "name"}`, err)
	}
	return contract.Decision{ID: h.RequestID, Agent: &answer.Agent, Reason: "rival"}, nil
}

// Outcome passes the outcome on.
func (r *External) Outcome(_ context.Context, o contract.Outcome) (contract.Receipt, error) {
	return contract.Receipt{}, r.send("outcome", o)
}

func (r *External) send(kind string, body any) error {
	if err := r.messages.Encode(map[string]any{kind: body}); err != nil {
		return fmt.Errorf("the rival ended early: %w", err)
	}
	return nil
}
