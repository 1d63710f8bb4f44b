// Package core holds what Cadmas knows about routing: beliefs about agents and
// the policies that choose among them.
//
// It does no I/O and has no clock or randomness of its own. Equation numbers
// are those of the CADMAS-CTX paper unless a file says otherwise.
package core
