package export

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// checksum follows what lines mean, not how they are spaced or their keys ordered.
// It hashes each as encoding/json writes it after reading it into maps and floats.
type checksum struct{ hash hash.Hash }

func newChecksum() checksum { return checksum{sha256.New()} }

func (c checksum) add(line entry) error {
	if isPlain([]byte(line.Type)) && isPlain(line.Data) {
		if data := jsontext.Value(slices.Clone(line.Data)); data.Canonicalize() == nil {
			_, err := fmt.Fprintf(c.hash, "[%q,%s]\n", line.Type, []byte(data))
			return err
		}
	}
	var value any
	if err := json.Unmarshal(line.Data, &value); err != nil {
		return err
	}
	return json.NewEncoder(c.hash).Encode([]any{line.Type, value})
}

// isPlain reports whether that form is the canonical one of RFC 8785, which is far
// quicker to make. They differ in escapes, beyond ASCII and at negative zero.
func isPlain(data []byte) bool {
	for _, rest, found := bytes.Cut(data, []byte("-0")); found; _, rest, found = bytes.Cut(rest, []byte("-0")) {
		if digits := bytes.TrimLeft(rest, "0."); len(digits) == 0 || digits[0] < '1' || digits[0] > '9' {
			return false
		}
	}
	return !slices.ContainsFunc(data, func(b byte) bool { return b < ' ' || b > '~' || b == '\\' || b == '<' || b == '>' || b == '&' })
}

func (c checksum) String() string { return hex.EncodeToString(c.hash.Sum(nil)) }
