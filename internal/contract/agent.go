package contract

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"cadmas/internal/spelling"
)

// Agent is an entry in the skill registry.
type Agent struct {
	Namespace   string     `json:"namespace,omitempty"`
	Name        string     `json:"name,omitempty"`
	Skills      []string   `json:"skills,omitempty"`
	Description string     `json:"description,omitempty"`
	Confidence  Confidence `json:"confidence,omitempty"`
	Cost        *float64   `json:"cost,omitempty"`
	Backbone    string     `json:"backbone,omitempty"`
	Revision    string     `json:"revision,omitempty"`
	Disabled    bool       `json:"disabled"`
	// UnavailableUntil is the end of a current outage. A request's is ignored.
	UnavailableUntil time.Time `json:"unavailable_until,omitzero"`
}

// AgentList is a namespace's registry, in order of name.
type AgentList struct {
	Agents []Agent `json:"agents"`
}

// Clean returns the agent with one spelling for its skills and labels, or the
// first problem with it.
func (a Agent) Clean() (Agent, error) {
	confidence, err := a.Confidence.clean()
	if len(a.Description) > MaxDescription {
		err = LimitExceeded.Errorf("description is %d bytes long, and the limit is %d; shorten it", len(a.Description), MaxDescription)
	}
	err = cmp.Or(
		CheckName("name", a.Name),
		checkOptional("namespace", a.Namespace),
		checkNames("skills", a.Skills, MaxSkills),
		checkRange("cost", a.Cost, MaxAmount),
		checkOptional("backbone", a.Backbone),
		checkOptional("revision", a.Revision),
		err,
	)
	if err != nil {
		return Agent{}, err
	}
	var skills []string
	for _, given := range a.Skills {
		if skill := CleanSkill(given); !slices.Contains(skills, skill) {
			skills = append(skills, skill)
		}
	}
	a.Skills, a.Confidence, a.UnavailableUntil = skills, confidence, time.Time{}
	return a, nil
}

// AgentPatch holds the fields to replace in an agent. A null removes one.
type AgentPatch map[string]json.RawMessage

// Apply returns the agent with the patch's fields in place of its own.
func (p AgentPatch) Apply(a Agent) (Agent, error) {
	var fields AgentPatch
	data, err := json.Marshal(a)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err == nil {
		maps.Copy(fields, p)
		data, err = json.Marshal(fields)
	}
	if err != nil {
		return Agent{}, err
	}
	var patched Agent
	err = Decode(data, &patched)
	return patched, err
}

// NoSuchAgent is the problem with a name that is none of the known ones.
func NoSuchAgent(namespace, name string, known []string) error {
	return AgentNotFound.Errorf("namespace %.80q has no agent %.80q; %s", namespace, name,
		spelling.Hint(name, known, "check the name and the namespace"))
}
