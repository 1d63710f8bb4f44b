package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cadmas/internal/config"
	"cadmas/internal/config/setting"
	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/grade"
	"cadmas/internal/plugin/host"
	"cadmas/internal/sidecar"
	"cadmas/plugins/llm"
)

// calling is the flags of a command that calls backbones and grades their replies.
type calling struct {
	backbones        []string
	endpoint, keyEnv string
	temperature      float64
	maxTokens        int
	timeout          time.Duration
	judge, config    string
}

func callingFlags(cmd *cobra.Command, temperature float64) *calling {
	var c calling
	flags := cmd.Flags()
	flags.StringArrayVar(&c.backbones, "backbone", nil, "a model's `name` at --endpoint, or NAME=URL")
	flags.StringVar(&c.endpoint, "endpoint", "", "base `URL` of an OpenAI-compatible server")
	flags.StringVar(&c.keyEnv, "key-env", "", "environment `variable` that holds the server's key")
	flags.Float64Var(&c.temperature, "temperature", temperature, "sampling temperature")
	flags.IntVar(&c.maxTokens, "max-tokens", 0, "the most tokens in a reply; 0 leaves it to the server")
	flags.DurationVar(&c.timeout, "timeout", 5*time.Minute, "the longest wait for one reply")
	flags.StringVar(&c.judge, "judge", "", "`name` of a judge in --config, to grade in place of the expected answers")
	configFlag(cmd, &c.config, "for its judges")
	return &c
}

// chats returns the model for each --backbone, by name.
func (c *calling) chats() (map[string]*llm.Chat, error) {
	switch {
	case len(c.backbones) == 0:
		return nil, errors.New("--backbone is missing; name the model to call")
	case c.keyEnv != "" && os.Getenv(c.keyEnv) == "":
		return nil, errors.New("--key-env names an empty variable; give the name of the one that holds the key")
	case c.timeout <= 0:
		return nil, fmt.Errorf("--timeout is %v; use a time such as 5m", c.timeout)
	}
	if err := cmp.Or(within("temperature", c.temperature, 0, 2), within("max-tokens", c.maxTokens, 0, 10_000_000)); err != nil {
		return nil, err
	}
	chats := map[string]*llm.Chat{}
	for _, given := range c.backbones {
		name, url, _ := strings.Cut(given, "=")
		chat := &llm.Chat{Model: name, Temperature: &c.temperature, MaxTokens: c.maxTokens}
		chat.Endpoint = llm.Endpoint{URL: cmp.Or(url, c.endpoint), Key: os.Getenv(c.keyEnv), Timeout: c.timeout, Retries: 2, Quote: true}
		if _, repeat := chats[name]; repeat {
			return nil, fmt.Errorf("--backbone names %q twice; keep one", name)
		}
		if chat.URL == "" {
			return nil, fmt.Errorf("the backbone %q has no server; give its URL with --endpoint", name)
		}
		if err := llm.CheckURL(chat.URL); err != nil {
			return nil, fmt.Errorf("%q %w", chat.URL, err)
		}
		if err := contract.CheckName("--backbone", name); err != nil {
			return nil, err
		}
		chats[name] = chat
	}
	return chats, nil
}

// oneChat is chats for a command that takes a single backbone.
func (c *calling) oneChat() (*llm.Chat, error) {
	chats, err := c.chats()
	if len(chats) > 1 {
		return nil, fmt.Errorf("--backbone is given %d times; this command takes one", len(chats))
	}
	for _, chat := range chats {
		return chat, nil
	}
	return nil, err
}

// grader returns a way to grade all of the tasks, and a function to call when done with it.
func (c *calling) grader(cmd *cobra.Command, tasks ...dataset.Task) (grade.Func, func(), error) {
	if c.judge == "" {
		return grade.Expected, func() {}, grade.NeedExpected(tasks...)
	}
	settings := sidecar.DefaultSettings()
	loaded, err := config.Load(&settings, config.Sources{File: c.config, Environ: os.Environ()})
	if err != nil {
		return nil, nil, err
	}
	named, known := settings.Judges[c.judge]
	if !known {
		return nil, nil, fmt.Errorf("there is no judge %q among %q; list it under judges in the file that --config names",
			c.judge, slices.Sorted(maps.Keys(settings.Judges)))
	}
	judge, err := host.StartJudge(cmd.Context(), named.Settings, settings.Log.Logger(cmd.ErrOrStderr()))
	if err != nil {
		return nil, nil, loaded.Locate(setting.Under("judges."+c.judge, err))
	}
	return grade.With(judge), func() { _ = judge.Close() }, nil
}

func within[T int | float64](flag string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("--%s is %v; use a number from %v to %v", flag, value, least, most)
}
