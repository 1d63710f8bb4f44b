// Package llmjudge grades results against a rubric, with a language model behind
// any OpenAI-compatible endpoint.
package llmjudge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"cadmas/plugins/llm"
	"cadmas/plugins/sdk"
)

// Judge asks one model. It is safe for concurrent use.
type Judge struct {
	settings Settings
	client   *llm.Client
}

// Serve runs the judge as a plugin process.
func Serve() { sdk.ServeJudge(DefaultSettings(), New) }

// New does not call the endpoint, so the sidecar starts while that is down.
func New(s Settings) (*Judge, error) {
	client, err := llm.New(s.Config)
	if err := cmp.Or(err, s.validate()); err != nil {
		return nil, err
	}
	if s.Price == (Price{}) {
		slog.Info("no price is set, so judging is counted as free")
	}
	return &Judge{s, client}, nil
}

// Judge scores a result 1 if the model finds that it meets the rubric, and 0 if
// not. It abstains on a result that is outside the sample, that the model could
// not read whole, or on which the model cannot tell.
func (j *Judge) Judge(ctx context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	w := newWork(task, result)
	whole, err := json.Marshal(w)
	switch {
	case err != nil:
		return sdk.Verdict{}, fmt.Errorf("encode the task's metadata: %w", err)
	case !inSample(whole, j.settings.Sample):
		return sdk.Verdict{Abstained: true, Detail: "the result is not in the sample"}, nil
	case w.isEmpty():
		return sdk.Verdict{Detail: "the result is empty"}, nil
	case !w.fit(j.settings.MaxInputBytes):
		detail := fmt.Sprintf("the task and its result are longer than the %d bytes of max_input_bytes", j.settings.MaxInputBytes)
		return sdk.Verdict{Abstained: true, Detail: detail}, nil
	}

	ctx, cancel := llm.WithMargin(ctx)
	defer cancel()
	reply, err := j.client.Ask(ctx, question(j.settings, w))
	var verdict sdk.Verdict
	if errors.Is(err, llm.ErrFiltered) || errors.Is(err, llm.ErrTruncated) {
		verdict, err = sdk.Verdict{Abstained: true, Detail: err.Error()}, nil
	} else if err == nil {
		verdict, err = readVerdict(reply.Text, w.Agents)
	}
	verdict.Cost = j.settings.Price.of(reply)
	return verdict, err
}

// inSample draws by a hash, so that a result which is sent again, to any
// sidecar, is drawn alike, and a larger share keeps all of a smaller one.
func inSample(work []byte, share float64) bool {
	sum := sha256.Sum256(work)
	return float64(binary.BigEndian.Uint32(sum[:])) < share*(1<<32)
}

func (p Price) of(reply llm.Reply) float64 {
	return (p.Input*float64(reply.InputTokens) + p.Output*float64(reply.OutputTokens)) / 1e6
}
