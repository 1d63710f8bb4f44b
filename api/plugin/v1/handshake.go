// Package pluginv1 is version 1 of the wire protocol between the sidecar and
// its plugins. Authors of plugins use cadmas/plugins/sdk instead.
package pluginv1

// The go-plugin handshake: the sidecar sets the variable CookieKey to
// CookieValue, and the plugin names Version in its first line of output.
const (
	Version     = 1
	CookieKey   = "CADMAS_PLUGIN"
	CookieValue = "tagger-or-judge"
)

// MaxMessageBytes bounds a message in either direction. gRPC's own 4 MB is
// less than the largest request that the sidecar accepts.
const MaxMessageBytes = 64 << 20
