// Package api holds the sidecar's contracts: the OpenAPI file here, and the
// plugin protocol below it.
package api

import _ "embed" // for the OpenAPI file

// OpenAPI is openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte
