package contract

// Mode says whether the sidecar's picks are acted on.
type Mode string

// The modes of a namespace.
const (
	Live   Mode = "live"
	Shadow Mode = "shadow"
)

// Namespace is the brake. In a request, a field that is left out stays as it is.
type Namespace struct {
	Name     string `json:"name,omitempty"`
	Mode     Mode   `json:"mode,omitempty"`
	Learning *bool  `json:"learning,omitempty"`
}

// Validate returns the first problem with the namespace.
func (n Namespace) Validate() error {
	if n.Mode != "" && n.Mode != Live && n.Mode != Shadow {
		return InvalidField.Errorf("mode is %.40q; use live or shadow", n.Mode)
	}
	return CheckName("name", n.Name)
}

// NamespaceList holds every namespace that has stored anything, in order of name.
type NamespaceList struct {
	Namespaces []Namespace `json:"namespaces"`
}
