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
	"cadmas/internal/team/backbone"
	"cadmas/plugins/llm"
)

// calling is the flags of a command that calls backbones and grades their replies.
type calling struct {
	backbones        []string
	endpoint, keyEnv string
	chat             backbone.Chat
	judge, config    string
}

func callingFlags(cmd *cobra.Command, temperature float64) *calling {
	var c calling
	flags := cmd.Flags()
	flags.StringArrayVar(&c.backbones, "backbone", nil, "a model's `name` at --endpoint, or NAME=URL")
	flags.StringVar(&c.endpoint, "endpoint", "", "base `URL` of an OpenAI-compatible server")
	flags.StringVar(&c.keyEnv, "key-env", "", "environment `variable` that holds the server's key")
	flags.Float64Var(&c.chat.Temperature, "temperature", temperature, "sampling temperature")
	flags.IntVar(&c.chat.MaxTokens, "max-tokens", 0, "the most tokens in a reply; 0 leaves it to the server")
	flags.DurationVar(&c.chat.Timeout, "timeout", 5*time.Minute, "the longest wait for one reply")
	flags.StringVar(&c.judge, "judge", "", "`name` of a judge in --config, to grade in place of the expected answers")
	flags.StringVar(&c.config, "config", os.Getenv("CADMAS_CONFIG"), "the sidecar's YAML `file`, for its judges")
	return &c
}

// chats returns the model for each --backbone, by name.
func (c *calling) chats() (map[string]backbone.Chat, error) {
	switch {
	case len(c.backbones) == 0:
		return nil, errors.New("--backbone is missing; name the model to call")
	case c.keyEnv != "" && os.Getenv(c.keyEnv) == "":
		return nil, errors.New("--key-env names an empty variable; give the name of the one that holds the key")
	case c.chat.Timeout <= 0:
		return nil, fmt.Errorf("--timeout is %v; use a time such as 5m", c.chat.Timeout)
	}
	if err := cmp.Or(within("temperature", c.chat.Temperature, 0, 2), within("max-tokens", c.chat.MaxTokens, 0, 10_000_000)); err != nil {
		return nil, err
	}
	chats := map[string]backbone.Chat{}
	for _, given := range c.backbones {
		name, url, _ := strings.Cut(given, "=")
		chat := c.chat
		chat.Model, chat.URL, chat.Key = name, cmp.Or(url, c.endpoint), os.Getenv(c.keyEnv)
		chat.Dialect = new(llm.Dialect)
		if _, repeat := chats[name]; repeat {
			return nil, fmt.Errorf("--backbone names %q twice; keep one", name)
		}
		if chat.URL == "" {
			return nil, fmt.Errorf("the backbone %q has no server; give its URL with --endpoint", name)
		}
		if err := cmp.Or(contract.CheckName("--backbone", name), backbone.CheckURL(chat.URL)); err != nil {
			return nil, err
		}
		chats[name] = chat
	}
	return chats, nil
}

// oneChat is chats for a command that takes a single backbone.
func (c *calling) oneChat() (backbone.Chat, error) {
	chats, err := c.chats()
	if len(chats) > 1 {
		return backbone.Chat{}, fmt.Errorf("--backbone is given %d times; this command takes one", len(chats))
	}
	for _, chat := range chats {
		return chat, nil
	}
	return backbone.Chat{}, err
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
