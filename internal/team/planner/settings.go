package planner

import (
	"cadmas/internal/config/setting"
	"cadmas/internal/encoder"
)

// Settings say how teams are planned.
type Settings struct {
	Model   string           `yaml:"model" doc:"The file that sidecar train wrote, read again when it changes. Without one, teams come from the heuristic."`
	Roles   string           `yaml:"roles" doc:"A YAML pool of roles in place of the built-in one, while there is no model."`
	Prior   string           `yaml:"prior" choice:"true" doc:"What gives the prior of an agent whose backbone has a fingerprint: fingerprint, prediction or off."`
	Encoder encoder.Settings `yaml:"encoder" doc:"The embeddings endpoint that the model was trained with, if any."`
}

// The sources of a prior.
const (
	FromFingerprint = "fingerprint"
	FromPrediction  = "prediction"
	NoPrior         = "off"
)

// DefaultSettings plan with the heuristic.
func DefaultSettings() Settings {
	return Settings{Prior: FromFingerprint}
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
	}
	return setting.Under("encoder", s.Encoder.Validate())
}
