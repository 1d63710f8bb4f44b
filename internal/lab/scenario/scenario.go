// Package scenario reads scenario files, which describe simulated agents, and
// draws episodes from them.
package scenario

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"cadmas/internal/lab/episode"
)

// formatVersion is the newest version of the file format.
const formatVersion = 1

// Scenario is a scenario file.
type Scenario struct {
	Name  string
	About string
	// Worlds has one world for each of the file's cases, or one if it has none.
	Worlds []World
}

// World is one set of agents and tasks. README.md describes the fields.
type World struct {
	Name     string   `yaml:"name"`
	About    string   `yaml:"about"`
	Seeds    int      `yaml:"seeds"`
	Policies []string `yaml:"policies"`

	Agents   map[string]agent             `yaml:"agents"`
	Contexts map[string]map[string]string `yaml:"contexts"`
	Split    int                          `yaml:"split"`
	Warmup   map[string]int               `yaml:"warmup"`
	Tasks    int                          `yaml:"tasks"`
	Mix      map[string]float64           `yaml:"mix"`
	Scored   []string                     `yaml:"scored"`

	From      string   `yaml:"from"`
	Proposed  string   `yaml:"proposed"`
	Noise     float64  `yaml:"noise"`
	Mistagged float64  `yaml:"mistagged"`
	Delay     int      `yaml:"delay"`
	Judged    *float64 `yaml:"judged"`

	Measure   episode.Metric     `yaml:"measure"`
	Published map[string]float64 `yaml:"published"`
}

type file struct {
	Version int `yaml:"version"`
	World   `yaml:",inline"`
	Cases   []World `yaml:"cases"`
}

//go:embed bundled/*.yaml
var bundled embed.FS

// Bundled returns the names of the scenarios that come with the sidecar.
func Bundled() []string {
	paths, _ := fs.Glob(bundled, "bundled/*.yaml") // the pattern is well formed
	for i, path := range paths {
		paths[i] = stem(path)
	}
	return paths
}

// Source returns the text of a bundled scenario or, failing that, of a file.
func Source(name string) ([]byte, error) {
	if text, err := bundled.ReadFile("bundled/" + name + ".yaml"); err == nil {
		return text, nil
	}
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor a bundled scenario; those are %s", name, strings.Join(Bundled(), ", "))
	}
	return text, err
}

// Load reads a bundled scenario or a file.
func Load(name string) (Scenario, error) {
	text, err := Source(name)
	if err != nil {
		return Scenario{}, err
	}
	s, err := Parse(stem(name), text)
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

var unknownKey = regexp.MustCompile(`field (.+) not found in type \S+`)

// Parse reads the text of a scenario file. name is used if the file gives none.
func Parse(name string, text []byte) (Scenario, error) {
	var f file
	in := yaml.NewDecoder(bytes.NewReader(text))
	in.KnownFields(true)
	if err := in.Decode(&f); err != nil && !errors.Is(err, io.EOF) {
		return Scenario{}, errors.New(unknownKey.ReplaceAllString(err.Error(), `there is no key "$1"; internal/lab/scenario/README.md lists the keys`))
	}
	if f.Version > formatVersion {
		return Scenario{}, fmt.Errorf("has version %d, and this sidecar reads up to %d; upgrade it", f.Version, formatVersion)
	}
	s := Scenario{Name: cmp.Or(f.Name, name), About: strings.TrimSpace(f.About)}
	if len(f.Cases) == 0 {
		f.Cases = []World{{Name: s.Name}}
	}
	for i, own := range f.Cases {
		w := own.over(f.World)
		w.Name = cmp.Or(w.Name, fmt.Sprint("case ", i+1))
		if err := w.validate(); err != nil {
			if len(f.Cases) > 1 {
				err = fmt.Errorf("case %q: %w", w.Name, err)
			}
			return Scenario{}, err
		}
		s.Worlds = append(s.Worlds, w)
	}
	return s, nil
}

// over fills what a case leaves out from the top of its file, and then from the defaults.
func (w World) over(base World) World {
	agents := map[string]agent{}
	maps.Copy(agents, base.Agents)
	maps.Copy(agents, w.Agents)
	w.Agents = agents
	w.About = strings.TrimSpace(w.About)
	w.Seeds, w.Tasks = cmp.Or(w.Seeds, base.Seeds, 30), cmp.Or(w.Tasks, base.Tasks, 500)
	w.Split, w.Delay = cmp.Or(w.Split, base.Split, 1), cmp.Or(w.Delay, base.Delay)
	w.From, w.Proposed = cmp.Or(w.From, base.From), cmp.Or(w.Proposed, base.Proposed)
	w.Noise, w.Mistagged = cmp.Or(w.Noise, base.Noise), cmp.Or(w.Mistagged, base.Mistagged)
	w.Judged, w.Measure = cmp.Or(w.Judged, base.Judged, new(1.0)), cmp.Or(w.Measure, base.Measure, episode.Regret)
	w.Measure = episode.Metric(strings.ToLower(string(w.Measure)))
	w.Policies, w.Scored = listOr(w.Policies, base.Policies), listOr(w.Scored, base.Scored)
	w.Contexts, w.Warmup = mapOr(w.Contexts, base.Contexts), mapOr(w.Warmup, base.Warmup)
	w.Mix, w.Published = mapOr(w.Mix, base.Mix), mapOr(w.Published, base.Published)
	return w
}

func listOr(own, base []string) []string {
	if own == nil {
		return base
	}
	return own
}

func mapOr[V any](own, base map[string]V) map[string]V {
	if own == nil {
		return base
	}
	return own
}
