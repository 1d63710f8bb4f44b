package contract

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Digest identifies a part of a request by its meaning, not its spacing or order.
func Digest(part any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(part) // it came from JSON
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
