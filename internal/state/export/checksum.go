package export

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
)

// checksum follows what lines mean, not how they are spaced or their keys ordered.
// It hashes each as encoding/json writes it after reading it into maps and floats.
type checksum struct{ hash hash.Hash }

func newChecksum() checksum { return checksum{sha256.New()} }

func (c checksum) add(line entry) error {
	var value any
	if err := json.Unmarshal(line.Data, &value); err != nil {
		return err
	}
	return json.NewEncoder(c.hash).Encode([]any{line.Type, value})
}

func (c checksum) String() string { return hex.EncodeToString(c.hash.Sum(nil)) }
