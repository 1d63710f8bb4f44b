package testkit

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/s2"
)

// FilesWith returns the files under a folder that hold a text, as it is or inside
// one of JetStream's compressed blocks. The folder may be in use.
func FilesWith(t testing.TB, dir, text string) (files []string) {
	t.Helper()
	const mapped = 4 << 20 // the rest of a small store's sparse files is empty
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		file, err := os.Open(path)
		if err != nil {
			return nil //nolint:nilerr // it has just been deleted
		}
		defer file.Close()
		data, _ := io.ReadAll(io.LimitReader(file, mapped))
		if at := bytes.Index(data, []byte("\xff\x06\x00\x00S2sTwO")); at >= 0 {
			unpacked, _ := io.ReadAll(s2.NewReader(bytes.NewReader(data[at:]))) // a checksum follows it
			data = append(data, unpacked...)
		}
		if bytes.Contains(data, []byte(text)) {
			files = append(files, path)
		}
		return nil
	})
	return files
}
