// Package roles reads the pool of roles that teams are drawn from.
package roles

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"gonum.org/v1/gonum/floats"

	"cadmas/internal/contract"
	"cadmas/internal/encoder"
)

// maxRoles bounds the work of a plan, which grows with the square of the pool.
const maxRoles = 16

// Role is one part that a backbone can play.
type Role struct {
	Name string `yaml:"name" json:"name"`
	// Description is what queries are compared with.
	Description string `yaml:"description" json:"description,omitempty"`
	// Prompt is the system message.
	Prompt string `yaml:"prompt" json:"prompt"`
}

// Pool is the candidate roles in speaking order, and the one that speaks for a
// trained team of several.
type Pool struct {
	Roles      []Role `yaml:"roles" json:"roles"`
	Summarizer Role   `yaml:"summarizer" json:"summarizer"`
}

//go:embed default.yaml
var defaultPool []byte

// Default returns the built-in pool.
func Default() Pool {
	var pool Pool
	if err := yaml.Unmarshal(defaultPool, &pool); err != nil {
		panic(err) // the file is compiled in
	}
	return pool
}

// Read returns the pool in a YAML file, or the default if path is empty.
func Read(path string) (Pool, error) {
	if path == "" {
		return Default(), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return Pool{}, fmt.Errorf("read the roles: %w", err)
	}
	pool := Pool{Summarizer: Default().Summarizer}
	in := yaml.NewDecoder(bytes.NewReader(text))
	in.KnownFields(true)
	if err := in.Decode(&pool); err != nil && !errors.Is(err, io.EOF) {
		return Pool{}, fmt.Errorf("%s: %w\nunder roles, list entries that have a name, a description and a prompt", path, err)
	}
	for i, role := range pool.Roles {
		pool.Roles[i].Name = strings.TrimSpace(role.Name)
		pool.Roles[i].Prompt = cmp.Or(role.Prompt, fmt.Sprintf("You are the %s. %s", role.Name, role.Description))
	}
	if err := pool.Validate(); err != nil {
		return Pool{}, fmt.Errorf("%s: %w", path, err)
	}
	return pool, nil
}

// Validate returns the first problem with the pool.
func (p Pool) Validate() error {
	if len(p.Roles) == 0 || len(p.Roles) > maxRoles {
		return fmt.Errorf("there are %d roles; list 1 to %d under roles", len(p.Roles), maxRoles)
	}
	for i, role := range p.Roles {
		if err := contract.CheckName(fmt.Sprintf("the name of role %d", i+1), role.Name); err != nil {
			return err
		}
		same := func(other Role) bool { return strings.EqualFold(other.Name, role.Name) }
		switch {
		case slices.ContainsFunc(p.Roles[:i], same):
			return fmt.Errorf("two roles are named %q; rename one", role.Name)
		case same(p.Summarizer):
			return fmt.Errorf("a role has the summarizer's name, %q; rename it, or set summarizer.name", role.Name)
		case strings.TrimSpace(role.Description) == "":
			return fmt.Errorf("the role %q has no description; say what queries it suits", role.Name)
		}
	}
	return contract.CheckName("summarizer.name", p.Summarizer.Name)
}

// Texts returns what is encoded for each role.
func (p Pool) Texts() []string {
	texts := make([]string, len(p.Roles))
	for i, role := range p.Roles {
		texts[i] = role.Name + ". " + role.Description
	}
	return texts
}

// Prompts maps the name of each role, the summarizer too, to its system message.
func (p Pool) Prompts() map[string]string {
	prompts := map[string]string{p.Summarizer.Name: p.Summarizer.Prompt}
	for _, role := range p.Roles {
		prompts[role.Name] = role.Prompt
	}
	return prompts
}

// Relevance is a text's similarity to each role, stretched so that the farthest
// role has 0 and the nearest 1. It is all zeros if none is nearer than another.
func Relevance(text encoder.Vector, roles []encoder.Vector) []float64 {
	relevance := make([]float64, len(roles))
	for i, role := range roles {
		relevance[i] = encoder.Similarity(text, role)
	}
	floats.AddConst(-floats.Min(relevance), relevance)
	if top := floats.Max(relevance); top > 0 {
		for i := range relevance {
			relevance[i] /= top
		}
	}
	return relevance
}
