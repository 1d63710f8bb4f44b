package core

import (
	"crypto/sha256"
	"encoding/binary"
)

// Group says who chooses the agents of a session during a rollout.
type Group string

// The groups of a rollout.
const (
	// Routed sessions get the sidecar's choice.
	Routed Group = "routed"
	// Control sessions keep the framework's choice.
	Control Group = "control"
)

// AssignGroup routes about that share of a namespace's sessions. Every sidecar
// and every release gives the same answer, and a session that is routed stays so
// when the share grows.
func AssignGroup(namespace, session string, share float64) Group {
	if position := float64(hashSession(namespace+"\x00"+session)>>11) / (1 << 53); position < share {
		return Routed
	}
	return Control
}

// hashSession spreads even ids that differ in one digit.
func hashSession(key string) uint64 {
	sum := sha256.Sum256([]byte(key))
	return binary.BigEndian.Uint64(sum[:])
}
