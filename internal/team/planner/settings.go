package planner

import (
	"os"
	"time"

	"cadmas/internal/config/setting"
	"cadmas/internal/team/encoder"
	"cadmas/plugins/llm"
)

// Settings say how teams are planned.
type Settings struct {
	Model         string          `yaml:"model" doc:"The file that sidecar train wrote, read again when it changes. Without one, teams come from the heuristic."`
	Roles         string          `yaml:"roles" doc:"A YAML pool of roles in place of the built-in one, while there is no model."`
	Prior         string          `yaml:"prior" choice:"true" doc:"What gives the prior of an agent whose backbone has a fingerprint: fingerprint, prediction or off."`
	PriorStrength float64         `yaml:"prior_strength" doc:"How many outcomes that prior is worth."`
	Encoder       EncoderSettings `yaml:"encoder" doc:"The embeddings endpoint that the model was trained with, if any."`
}

// The sources of a prior.
const (
	FromFingerprint = "fingerprint"
	FromPrediction  = "prediction"
	NoPrior         = "off"
)

// EncoderSettings choose an encoder. The zero value is the built-in one.
type EncoderSettings struct {
	URL     string        `yaml:"url" doc:"The base URL of an OpenAI-compatible endpoint. Empty means the built-in encoder."`
	Model   string        `yaml:"model" doc:"The embedding model to ask for."`
	KeyEnv  string        `yaml:"key_env" doc:"The environment variable that holds the endpoint's key."`
	Timeout time.Duration `yaml:"timeout" doc:"How long a request waits for an embedding before it goes on without."`
}

// DefaultSettings plan with the heuristic.
func DefaultSettings() Settings {
	return Settings{Prior: FromFingerprint, PriorStrength: 40, Encoder: EncoderSettings{Timeout: time.Second}}
}

// Validate returns the first wrong setting.
func (s Settings) Validate() error {
	switch {
	case s.Model != "" && s.Roles != "":
		return setting.Errorf("roles", "a model holds the roles that it was trained with; leave this out, and give the file to sidecar train")
	case s.Model == "" && s.Encoder.URL != "":
		return setting.Errorf("encoder.url", "only a trained model uses an embeddings endpoint; set model, or leave this out")
	case s.Prior != FromFingerprint && s.Prior != FromPrediction && s.Prior != NoPrior:
		return setting.Errorf("prior", "is %q; use fingerprint, prediction or off", s.Prior)
	case !(s.PriorStrength > 0 && s.PriorStrength <= 1e6):
		return setting.Errorf("prior_strength", "is %v; use a number above 0, up to a million", s.PriorStrength)
	}
	return setting.Under("encoder", s.Encoder.Validate())
}

// Validate returns the first wrong setting.
func (s EncoderSettings) Validate() error {
	switch {
	case s.URL == "" && s.Model == "":
		return nil
	case llm.CheckURL(s.URL) != nil:
		return setting.Errorf("url", "%v", llm.CheckURL(s.URL))
	case s.Model == "":
		return setting.Errorf("model", "is missing; name the embedding model")
	case s.KeyEnv != "" && os.Getenv(s.KeyEnv) == "":
		return setting.Errorf("key_env", "the variable %s is empty; put the key in it", s.KeyEnv)
	case s.Timeout <= 0:
		return setting.Errorf("timeout", "is %v; use a time such as 1s", s.Timeout)
	}
	return nil
}

// Encoder returns the encoder that the settings choose.
func (s EncoderSettings) Encoder() encoder.Encoder {
	if s.URL == "" {
		return encoder.NGrams{}
	}
	return encoder.Remote{Endpoint: llm.Endpoint{URL: s.URL, Key: os.Getenv(s.KeyEnv), Timeout: s.Timeout, Retries: 2}, Model: s.Model}
}
