// Package plugin holds the source of the plugin protocol.
package plugin

import "embed"

//go:generate go test -run TestGeneratedCodeIsFresh -update .

// Source is copied into new plugin projects, which cannot download it.
//
//go:embed v1
var Source embed.FS
