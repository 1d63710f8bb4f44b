// Package llmtagger tags and splits tasks with a language model behind any
// OpenAI-compatible endpoint.
package llmtagger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"cadmas/plugins/llm"
	"cadmas/plugins/sdk"
)

// Tagger asks one model. It is safe for concurrent use.
type Tagger struct {
	skills []string
	labels map[string][]string
	client *llm.Client
	slots  chan struct{}
	// cache holds replies that passed their check, by the digest of the question.
	cache *lru.Cache[[sha256.Size]byte, string]
}

// Serve runs the tagger as a plugin process.
func Serve() { sdk.ServeTagger(DefaultSettings(), New) }

// New does not call the endpoint, so the sidecar starts while that is down.
func New(s Settings) (*Tagger, error) {
	client, err := llm.New(s.Config)
	if err := cmp.Or(err, s.validate()); err != nil {
		return nil, err
	}
	t := &Tagger{skills: s.Skills, labels: s.Labels, client: client, slots: make(chan struct{}, s.Concurrency)}
	if t.labels == nil {
		t.labels = paperLabels
	}
	t.cache, err = lru.New[[sha256.Size]byte, string](s.Cache)
	return t, err
}

// Tag returns one of the registry's skills with a value for each label.
func (t *Tagger) Tag(ctx context.Context, task sdk.Task) (sdk.Tag, error) {
	v := t.vocabulary(task)
	return ask(ctx, t, v.tagQuestion(task.Text), v.readTag)
}

// Decompose splits a task into tagged steps (Eq. 6).
func (t *Tagger) Decompose(ctx context.Context, task sdk.Task) ([]sdk.Subtask, error) {
	v := t.vocabulary(task)
	return ask(ctx, t, v.stepsQuestion(task.Text), v.readSteps)
}

func (t *Tagger) vocabulary(task sdk.Task) vocabulary {
	skills := slices.DeleteFunc(slices.Sorted(slices.Values(task.Skills)), func(skill string) bool { return skill == "*" })
	if len(skills) == 0 {
		skills = t.skills
	}
	return vocabulary{skills, t.labels}
}

func ask[A any](ctx context.Context, t *Tagger, q llm.Question, read func(reply string) (A, error)) (answer A, err error) {
	encoded, err := json.Marshal(q)
	if err != nil {
		return answer, err
	}
	key := sha256.Sum256(encoded)
	if reply, ok := t.cache.Get(key); ok {
		return read(reply)
	}
	ctx, cancel := llm.WithMargin(ctx)
	defer cancel()
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	case <-ctx.Done():
		return answer, fmt.Errorf("all %d requests that concurrency allows were busy", cap(t.slots))
	}
	reply, ok := t.cache.Get(key) // another call may have asked meanwhile
	if !ok {
		fresh, err := t.client.Ask(ctx, q)
		if err != nil {
			return answer, err
		}
		reply = fresh.Text
	}
	if answer, err = read(reply); err == nil {
		t.cache.Add(key, reply)
	}
	return answer, err
}
