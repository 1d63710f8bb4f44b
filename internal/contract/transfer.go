package contract

import "net/http"

// MaxImportBytes leaves room for an export of MaxCells.
const MaxImportBytes = 4 << 30

// The kinds of problem that only an import has.
var (
	InvalidExport  = Code{"invalid_export", http.StatusBadRequest}
	NamespaceInUse = Code{"namespace_in_use", http.StatusConflict}
)

// ImportQuery says where an export goes.
type ImportQuery struct {
	// Namespace is a new name for the one namespace in the file.
	Namespace string `form:"namespace"`
	// Replace discards what the namespaces hold, where they would be refused.
	Replace bool `form:"replace"`
}

// Imported acknowledges an import that is on disk.
type Imported struct {
	Namespaces []ImportedNamespace `json:"namespaces"`
}

// ImportedNamespace counts a namespace's registered agents and its cells.
type ImportedNamespace struct {
	Name   string `json:"name"`
	Agents int    `json:"agents"`
	Cells  int    `json:"cells"`
}
