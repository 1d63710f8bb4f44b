package episode

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The ways to say who holds a task, in any letter case, besides an agent's name.
const (
	// Fixed is one agent of the team, drawn once.
	Fixed = "fixed"
	// Rotating is an agent drawn for each task.
	Rotating = "rotating"
	// Previous is the agent that did the task before.
	Previous = "previous"
)

func isWay(from string) bool {
	return slices.Contains([]string{Fixed, Rotating, Previous}, strings.ToLower(from))
}

// CheckHolder says whether [Holders] understands from.
func CheckHolder(from string, agents []string) error {
	if from == "" || isWay(from) || slices.Contains(agents, from) {
		return nil
	}
	return fmt.Errorf("%q is not one of the agents; name one, or use %s, %s or %s", from, Fixed, Rotating, Previous)
}

// Holders returns a function that gives each step's From. It draws from a
// stream of its own, so setting a holder changes nothing else in an episode.
func Holders(from string, team []Member, seed uint64) func() string {
	rng := Stream(seed, "holders")
	draw := func() string { return team[rng.IntN(len(team))].Name }
	if isWay(from) && !slices.ContainsFunc(team, func(m Member) bool { return m.Name == from }) {
		switch from = strings.ToLower(from); from {
		case Rotating:
			return draw
		case Fixed:
			from = draw()
		}
	}
	return func() string { return from }
}

// Stream returns the random numbers that one purpose uses under one seed.
func Stream(seed uint64, purpose string) *rand.Rand {
	var key [32]byte
	copy(key[copy(key[:], fmt.Sprintf("%x ", seed)):], purpose)
	return rand.New(rand.NewChaCha8(key))
}
