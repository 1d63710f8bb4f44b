package service

import (
	"time"

	"cadmas/core"
	"cadmas/core/mask"
	"cadmas/internal/config/setting"
	"cadmas/internal/contract"
	"cadmas/internal/encoder"
)

// Settings shape routing and learning.
type Settings struct {
	Policy         string        `yaml:"policy" choice:"true" doc:"The policy that decides; docs/reference/policies.md compares them."`
	Mode           contract.Mode `yaml:"mode" choice:"true" doc:"live or shadow, for namespaces whose mode has not been set through the API."`
	SuccessValue   float64       `yaml:"success_value" doc:"What a success is worth, in money; at 0, costs count by their ratios."`
	Retention      time.Duration `yaml:"retention" doc:"How long decisions are kept and outcomes can be retracted; beliefs never expire."`
	StoreText      bool          `yaml:"store_text" doc:"Keep the first and last 512 bytes of each task's text with its decision."`
	StoreAgentText bool          `yaml:"store_agent_text" doc:"Keep what agents write too: the tasks that they give, and judges' words on their results."`
	Mask           []string      `yaml:"mask" doc:"Regular expressions for more personal data to mask, beside cards, IBANs, e-mail addresses, phone numbers and API keys."`
	TraceText      bool          `yaml:"trace_text" doc:"Put the stored text in spans too."`
	Learning       Learning      `yaml:"learning"`
	Triage         Triage        `yaml:"triage"`
	Outage         Outage        `yaml:"outage"`
}

// Learning holds the paper's constants.
type Learning struct {
	Gamma   float64 `yaml:"gamma" doc:"γ, the weight of the uncertainty penalty."`
	Delta   float64 `yaml:"delta" doc:"δ, the margin by which a peer must beat the agent that holds the task."`
	Kappa   float64 `yaml:"kappa" doc:"κ, how many outcomes a declared confidence is worth."`
	Beliefs string  `yaml:"beliefs" choice:"true" doc:"shared, or local to each observer as in the paper."`
}

// Triage shapes the choice among specialists.
type Triage struct {
	MinConfidence float64    `yaml:"min_confidence" doc:"The confidence at which learned triage acts; at 0, it acts where it is likelier to be right than the framework's triage has been."`
	Encoder       Embeddings `yaml:"encoder" doc:"An embeddings endpoint that helps triage with new wordings, if any."`
}

// Embeddings names the endpoint whose embeddings learned triage can use beside a text's terms.
type Embeddings struct {
	encoder.Settings `yaml:",inline"`
	Timeout          time.Duration `yaml:"timeout" doc:"How long a request waits for an embedding before it goes on without."`
}

// Validate returns the first wrong setting.
func (e Embeddings) Validate() error {
	if e.Timeout <= 0 {
		return setting.Errorf("timeout", "is %v; use a time such as 150ms", e.Timeout)
	}
	return e.Settings.Validate()
}

// Outage says how long an agent that was reported unavailable is left out.
type Outage struct {
	First time.Duration `yaml:"first" doc:"How long an unavailable agent is left out; it doubles each time that the outage recurs, up to 5m."`
}

const (
	sharedBeliefs = "shared"
	localBeliefs  = "local"
	// transfer is the paper's m: how many outcomes the adjacent contexts are worth.
	transfer = 2
	// assessingPolicy weighs the evidence on a failure whichever policy decided, since
	// it alone sees both context and change.
	assessingPolicy = "adaptive"
	// longestOutage is where the doubling of an outage stops.
	longestOutage = 5 * time.Minute
)

// DefaultSettings returns the settings of a sidecar that was given none.
func DefaultSettings() Settings {
	return Settings{
		Policy:    "adaptive",
		Mode:      contract.Live,
		Retention: 7 * 24 * time.Hour,
		StoreText: true,
		Learning:  Learning{Gamma: 0.5, Delta: 0.05, Kappa: 2, Beliefs: sharedBeliefs},
		Triage:    Triage{Encoder: Embeddings{Timeout: 150 * time.Millisecond}},
		Outage:    Outage{First: 10 * time.Second},
	}
}

// Validate reports the first wrong setting.
func (s Settings) Validate() error {
	if _, err := s.policy(s.Policy); err != nil {
		return setting.Errorf("policy", "%v", err)
	}
	if _, err := mask.New(s.Mask); err != nil {
		return setting.Errorf("mask", "%v", err)
	}
	const century = 100 * 365 * 24 * time.Hour
	switch {
	case s.Mode != contract.Live && s.Mode != contract.Shadow:
		return setting.Errorf("mode", "%q is no mode; use live or shadow", s.Mode)
	case contract.CheckSuccessValue("", &s.SuccessValue) != nil:
		return setting.Errorf("success_value", "%v is out of range; use a positive number, or 0 to state none", s.SuccessValue)
	case s.Retention < time.Second || s.Retention > century:
		return setting.Errorf("retention", "%v is out of range; use 1s to 100 years, such as 7d", s.Retention)
	case !(s.Triage.MinConfidence >= 0 && s.Triage.MinConfidence <= 1):
		return setting.Errorf("triage.min_confidence", "%v is out of range; use a number from 0 to 1", s.Triage.MinConfidence)
	case s.Triage.Encoder.Validate() != nil:
		return setting.Under("triage.encoder", s.Triage.Encoder.Validate())
	case s.TraceText && !s.StoreText:
		return setting.Errorf("trace_text", "spans show the stored text, and store_text is off; turn that on or this off")
	case s.Outage.First <= 0 || s.Outage.First > longestOutage:
		return setting.Errorf("outage.first", "%v is out of range; use a positive time of up to 5m, such as 10s", s.Outage.First)
	}
	return setting.Under("learning", s.Learning.validate())
}

func (l Learning) validate() error {
	for _, n := range []struct {
		key                string
		value, least, most float64
	}{
		{"gamma", l.Gamma, 0, 100},
		{"delta", l.Delta, 0, 1},
		{"kappa", l.Kappa, 0.001, 1e6},
	} {
		if inRange := n.value >= n.least && n.value <= n.most; !inRange {
			return setting.Errorf(n.key, "%v is out of range; use a number from %v to %.0f", n.value, n.least, n.most)
		}
	}
	if l.Beliefs != sharedBeliefs && l.Beliefs != localBeliefs {
		return setting.Errorf("beliefs", "%q is unknown; use shared or local", l.Beliefs)
	}
	return nil
}

func (s Settings) policy(name string) (core.Policy, error) {
	return core.NewPolicy(name, core.Params{Gamma: s.Learning.Gamma, Delta: s.Learning.Delta, Transfer: transfer})
}
