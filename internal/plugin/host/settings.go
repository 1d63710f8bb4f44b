package host

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cadmas/internal/config/setting"
)

// Settings say how to run one plugin.
type Settings struct {
	Plugin   string         `yaml:"plugin" doc:"The name of a bundled plugin, or the path of a program."`
	Config   map[string]any `yaml:"config" doc:"The plugin's own settings, which it checks at start-up."`
	Timeout  time.Duration  `yaml:"timeout" doc:"The longest wait for one answer; 0 means 1s for a tagger, 10s for llm and 5m for a judge."`
	Checksum string         `yaml:"checksum" doc:"The SHA-256 of the program in hex, checked before every start."`
	Env      []string       `yaml:"env" doc:"The plugin's whole environment: NAME passes on the sidecar's variable, and NAME=value sets one."`
}

// TaggerSettings are the `tagger` section.
type TaggerSettings struct {
	Settings `yaml:",inline"`
	Chain    []Link `yaml:"chain" doc:"Further taggers, each asked only while the tag so far is unsure."`
}

// Link is a later tagger in a chain.
type Link struct {
	Settings `yaml:",inline"`
	Below    float64 `yaml:"below" doc:"This tagger is asked when the confidence so far is below this; 0 means 0.5."`
}

// JudgeSettings are one entry of the `judges` section.
type JudgeSettings struct {
	Settings `yaml:",inline"`
	Workers  int `yaml:"workers" doc:"How many results this judge grades at once; 0 means 2."`
}

// Validate reports the first wrong setting. Config is left to the plugin.
func (s JudgeSettings) Validate() error {
	if s.Workers < 0 || s.Workers > 256 {
		return setting.Errorf("workers", "%d is out of range: use 1 to 256", s.Workers)
	}
	return s.Settings.Validate()
}

// DefaultTaggerSettings run the bundled regex tagger with its default rules.
func DefaultTaggerSettings() TaggerSettings {
	return TaggerSettings{Settings: Settings{Plugin: "regex"}}
}

// Validate reports the first wrong setting. Config is left to the plugin.
func (s TaggerSettings) Validate() error {
	if err := s.Settings.Validate(); err != nil {
		return err
	}
	for i, link := range s.Chain {
		err := link.Validate()
		if err == nil && !(link.Below >= 0 && link.Below <= 1) {
			err = setting.Errorf("below", "%v is no confidence: use a number from 0 to 1", link.Below)
		}
		if err != nil {
			return setting.Under(fmt.Sprintf("chain[%d]", i), err)
		}
	}
	return nil
}

// Validate reports the first wrong setting. Config is left to the plugin.
func (s Settings) Validate() error {
	if _, _, err := s.program(); err != nil {
		return err
	}
	if _, err := json.Marshal(s.Config); err != nil {
		return setting.Errorf("config", "cannot be sent as JSON (%v): put quotes around keys and values that are not plain text or numbers", err)
	}
	if s.Timeout < 0 || s.Timeout > 24*time.Hour {
		return setting.Errorf("timeout", "%s is out of range: use a duration such as 2s, of at most 24h", s.Timeout)
	}
	if sum, err := s.checksum(); err != nil || (len(sum) != 0 && len(sum) != sha256.Size) {
		return setting.Errorf("checksum", "is not a SHA-256: use the 64 hex digits that sha256sum prints")
	}
	for _, entry := range s.Env {
		if name, _, _ := strings.Cut(entry, "="); name == "" || strings.ContainsAny(name, " $:") {
			return setting.Errorf("env", "%q is no variable's name: write NAME or NAME=value", name)
		}
	}
	return nil
}

// program returns the executable and its arguments. A bare name is never
// looked up on PATH.
func (s Settings) program() (path string, args []string, err error) {
	if _, ok := bundled[s.Plugin]; ok {
		path, err = os.Executable()
		return path, []string{"plugin", "serve", s.Plugin}, err
	}
	if info, err := os.Stat(s.Plugin); err != nil || info.IsDir() {
		return "", nil, setting.Errorf("plugin", "%q is neither a bundled plugin nor a file: use llm, regex, tests or the path of a program", s.Plugin)
	}
	path, err = filepath.Abs(s.Plugin)
	return path, nil, err
}

func (s Settings) checksum() ([]byte, error) {
	return hex.DecodeString(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s.Checksum)), "sha256:"))
}

func (s Settings) environment() []string {
	var env []string
	for _, entry := range s.Env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, ok := os.LookupEnv(entry); ok {
			env = append(env, entry+"="+value)
		}
	}
	return env
}

func (s Settings) taggerTimeout() time.Duration {
	if s.Plugin == "llm" {
		return cmp.Or(s.Timeout, 10*time.Second)
	}
	return cmp.Or(s.Timeout, time.Second)
}
