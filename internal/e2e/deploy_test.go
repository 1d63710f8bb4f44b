package e2e

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"cadmas/internal/testkit"
)

// documents decodes every document of one of the project's YAML files.
func documents[T any](t *testing.T, path string) (all []T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testkit.Root(), path))
	must(t, err)
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var one T
		err := decoder.Decode(&one)
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		all = append(all, one)
	}
}

// A pod is ready only while all of its containers run, and starts only if its required secrets exist.
func TestTheAgentsPodNeedsNothingOfASidecarInItsOwnPod(t *testing.T) {
	type container struct {
		Name string
		Env  []struct {
			Name string
			From *struct {
				Secret struct{ Optional bool } `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
	}
	type workload struct {
		Metadata struct{ Name string }
		Spec     struct {
			Template struct {
				Spec struct {
					Containers []container
					Init       []container `yaml:"initContainers"`
				}
			}
		}
	}
	all := documents[workload](t, "deploy/kubernetes-service.yaml")
	pod := all[slices.IndexFunc(all, func(w workload) bool { return w.Metadata.Name == "agents" })].Spec.Template.Spec
	if len(pod.Containers) != 1 || len(pod.Init) != 0 {
		t.Fatalf("the agents share their pod: %+v", pod)
	}
	for _, variable := range pod.Containers[0].Env {
		if strings.HasPrefix(variable.Name, "CADMAS_") && variable.From != nil && !variable.From.Secret.Optional {
			t.Errorf("the agents cannot start without the secret in %s", variable.Name)
		}
	}
}

func TestAReleaseHoldsTheManualAndTheLicence(t *testing.T) {
	type release struct{ Archives []struct{ Files []string } }
	files := documents[release](t, ".goreleaser.yaml")[0].Archives[0].Files
	for _, file := range files {
		_, err := os.Stat(filepath.Join(testkit.Root(), file))
		must(t, err)
	}
	if !slices.Contains(files, "docs") || !slices.Contains(files, "LICENSE") {
		t.Errorf("an archive holds only %v", files)
	}
}
