// Package plugins holds what a new plugin project is made from.
package plugins

import "embed"

// Source has the SDKs, which a project cannot download, and the templates.
//
//go:embed sdk/*.go sdk/*/*.go sdk/python/*.py templates/*/*.go templates/*/*.py templates/project
var Source embed.FS
