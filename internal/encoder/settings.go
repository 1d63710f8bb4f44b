package encoder

import (
	"os"
	"time"

	"cadmas/internal/config/setting"
	"cadmas/plugins/llm"
)

// loadTime is how long a call may take, which leaves a server time to load its model.
const loadTime = 5 * time.Minute

// Settings choose an encoder. The zero value is the built-in one.
type Settings struct {
	URL    string `yaml:"url" doc:"The base URL of an OpenAI-compatible endpoint. Empty means the built-in encoder."`
	Model  string `yaml:"model" doc:"The embedding model to ask for."`
	KeyEnv string `yaml:"key_env" doc:"The environment variable that holds the endpoint's key."`
}

// Validate returns the first wrong setting.
func (s Settings) Validate() error {
	switch err := llm.CheckURL(s.URL); {
	case s.URL == "" && s.Model == "":
		return nil
	case err != nil:
		return setting.Errorf("url", "%v", err)
	case s.Model == "":
		return setting.Errorf("model", "is missing; name the embedding model")
	case s.KeyEnv != "" && os.Getenv(s.KeyEnv) == "":
		return setting.Errorf("key_env", "the variable %s is empty; put the key in it", s.KeyEnv)
	}
	return nil
}

// Encoder returns the encoder that the settings choose.
func (s Settings) Encoder() Encoder {
	if s.URL == "" {
		return NGrams{}
	}
	return Remote{llm.Endpoint{URL: s.URL, Key: os.Getenv(s.KeyEnv), Timeout: loadTime, Retries: 2}, s.Model}
}
