// Package scaffold writes new plugin projects.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"

	protocol "cadmas/api/plugin"
	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/plugins"
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// Project is a new plugin. Its exported fields fill the templates.
type Project struct {
	Name, Kind string
	// Source is the file to edit, and SDK the copy of the SDK.
	Source, SDK string
	// Commands take the project from its folder to a running sidecar.
	Commands []string

	files map[string][]byte
	err   error // the first one in gathering the files
}

// Write makes a tagger or a judge, in go or python, in a new or empty folder.
func Write(dir, kind, language string) (*Project, error) {
	p := &Project{Name: filepath.Base(dir), Kind: strings.ToLower(kind), files: map[string][]byte{}}
	entries, _ := os.ReadDir(dir)
	switch {
	case p.Kind != "tagger" && p.Kind != "judge":
		return nil, fmt.Errorf("%q is no kind of plugin; use tagger or judge", kind)
	case !plainName.MatchString(p.Name) || p.Name == goSDK:
		return nil, fmt.Errorf("%q cannot name a program; use letters, digits, - and _, as in my-%s", p.Name, p.Kind)
	case len(entries) > 0:
		return nil, fmt.Errorf("%s exists and is not empty; choose another name", dir)
	}
	switch strings.ToLower(language) {
	case "go":
		p.addGo()
	case "python":
		p.addPython()
	default:
		return nil, fmt.Errorf("there is no template in %q; use --lang go or --lang python", language)
	}
	p.Commands = append(p.Commands, "sidecar plugin test ./"+p.Name, "sidecar serve --config cadmas.yaml")
	p.render("README.md", "README.md")
	p.render("cadmas.yaml", "cadmas.yaml")
	if p.err != nil {
		return nil, p.err
	}
	return p, p.save(dir)
}

const goSDK = "cadmas-sdk"

func (p *Project) addGo() {
	p.Source, p.SDK, p.Commands = "main.go", goSDK, []string{"go test", "go build -o " + p.Name}
	p.copy(".", plugins.Source, "templates/go-"+p.Kind+"/*.go")
	p.render("go.mod", "go.mod")
	p.render("go.sum", "go.sum")
	p.files[".gitignore"] = []byte("/" + p.Name + "\n/cadmas-data/\n")
	p.files[goSDK+"/go.mod"] = []byte("module cadmas\n\ngo 1.26\n")
	p.copy(goSDK+"/plugins/sdk", plugins.Source, "sdk/*.go")
	p.copy(goSDK+"/plugins/sdk/plugintest", plugins.Source, "sdk/plugintest/*.go")
	p.copy(goSDK+"/plugins/sdk/wire", plugins.Source, "sdk/wire/*.go")
	p.copy(goSDK+"/api/plugin/v1", protocol.Source, "v1/*")
}

func (p *Project) addPython() {
	p.Source, p.SDK = p.Kind+".py", "cadmas_plugin*"
	p.Commands = []string{"python3 -m venv .venv", ".venv/bin/pip install -r requirements.txt", ".venv/bin/pytest"}
	p.copy(".", plugins.Source, "templates/python/*"+p.Source)
	p.copy(".", plugins.Source, "sdk/python/*.py")
	p.render("requirements.txt", "requirements.txt")
	p.render(p.Name, "launcher")
	p.files[".gitignore"] = []byte("/.venv/\n__pycache__/\n/cadmas-data/\n")
	descriptor, err := proto.Marshal(protodesc.ToFileDescriptorProto(pluginv1.File_v1_plugin_proto))
	p.files["cadmas_plugin.binpb"], p.err = descriptor, errors.Join(p.err, err)
}

func (p *Project) copy(dir string, from fs.FS, pattern string) {
	names, _ := fs.Glob(from, pattern) // fails only for a malformed pattern
	for _, name := range names {
		content, err := fs.ReadFile(from, name)
		p.files[path.Join(dir, path.Base(name))], p.err = content, errors.Join(p.err, err)
	}
}

func (p *Project) render(name, source string) {
	var content bytes.Buffer
	t, err := template.ParseFS(plugins.Source, "templates/project/"+source+".tmpl")
	if err == nil {
		err = t.Execute(&content, p)
	}
	p.files[name], p.err = content.Bytes(), errors.Join(p.err, err)
}

func (p *Project) save(dir string) error {
	for name, content := range p.files {
		target, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		if bytes.HasPrefix(content, []byte("#!")) {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, mode); err != nil {
			return err
		}
	}
	return nil
}
