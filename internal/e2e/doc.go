// Package e2e tests the built binary from outside, as its users meet it.
package e2e
