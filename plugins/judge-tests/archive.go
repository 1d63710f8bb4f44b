package testjudge

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

var errClash = errors.New("is both a file and a folder")

type entry struct {
	mode fs.FileMode
	data []byte // of a link, its target
}

// pack lays the result's files over the fixture, as a tar archive. It is
// unpacked inside the sandbox, so no result touches the host's disk.
func (j *Judge) pack(files map[string]string) ([]byte, error) {
	entries, err := readFixture(j.settings.Fixture)
	if err != nil {
		return nil, fmt.Errorf("read the fixture: %w", err)
	}
	for name, content := range files {
		if !isInside(name) {
			return nil, fmt.Errorf("the result's file %q is not a path inside its folder", name)
		}
		original, exists := entries[name]
		switch {
		case original.mode.IsDir():
			return nil, fmt.Errorf("%s %w", name, errClash)
		case !exists || !j.protects(name):
			entries[name] = entry{0o755, []byte(content)}
		}
	}
	delete(entries, j.settings.JUnit) // only the command may write it
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		// This also keeps a file from being written through a link.
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if parent, ok := entries[dir]; ok && !parent.mode.IsDir() {
				return nil, fmt.Errorf("%s %w", dir, errClash)
			}
		}
		if err := entries[name].write(w, name); err != nil {
			return nil, fmt.Errorf("pack %q: %w", name, err)
		}
	}
	err = w.Close()
	return archive.Bytes(), err
}

// protects says whether the fixture's file is part of the test.
func (j *Judge) protects(name string) bool {
	if slices.ContainsFunc(j.settings.Command, func(arg string) bool { return path.Clean(arg) == name }) && name != j.settings.File {
		return true
	}
	for _, pattern := range j.settings.Protect {
		for _, part := range append(strings.Split(name, "/"), name) {
			if matched, _ := path.Match(pattern, part); matched {
				return true
			}
		}
	}
	return false
}

func readFixture(dir string) (map[string]entry, error) {
	entries := map[string]entry{}
	if dir == "" {
		return entries, nil
	}
	fixture := os.DirFS(dir)
	return entries, fs.WalkDir(fixture, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		e := entry{mode: info.Mode()}
		switch e.mode.Type() {
		case 0:
			e.data, err = fs.ReadFile(fixture, name)
		case fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(fixture, name)
			e.data = []byte(target)
		}
		entries[name] = e
		return err
	})
}

func (e entry) write(w *tar.Writer, name string) error {
	header := &tar.Header{Name: name, Mode: int64(e.mode.Perm() | 0o600), ModTime: time.Now().Truncate(time.Second)}
	switch e.mode.Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(e.data)
	default:
		header.Size = int64(len(e.data))
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err := w.Write(e.data[:header.Size])
	return err
}
