package contract

import "cmp"

// Mode says whether the sidecar's picks are acted on.
type Mode string

// The modes of a namespace.
const (
	Live   Mode = "live"
	Shadow Mode = "shadow"
)

// Namespace is what an operator controls. In a request, a field that is left out
// stays as it is.
type Namespace struct {
	Name     string `json:"name,omitempty"`
	Mode     Mode   `json:"mode,omitempty"`
	Learning *bool  `json:"learning,omitempty"`
	// Share is the part of the sessions that is routed. The rest is the control group.
	Share  *float64 `json:"share,omitempty"`
	Budget *Budget  `json:"budget,omitempty"`
	// Guard puts the namespace in shadow mode if the routed group is surely worse.
	Guard *bool `json:"guard,omitempty"`
	// GuardReason says why the guard did so. A request's is ignored.
	GuardReason string `json:"guard_reason,omitempty"`
}

// HasControlGroup needs a namespace that has all of its fields.
func (n Namespace) HasControlGroup() bool { return n.Mode == Live && *n.Share > 0 && *n.Share < 1 }

// Budget limits the mean cost of a task. A PerTask of zero is no limit.
type Budget struct {
	PerTask float64 `json:"per_task"`
}

// Validate returns the first problem with the namespace.
func (n Namespace) Validate() error {
	if n.Mode != "" && n.Mode != Live && n.Mode != Shadow {
		return InvalidField.Errorf("mode is %.40q; use live or shadow", n.Mode)
	}
	perTask := cmp.Or(n.Budget, &Budget{}).PerTask
	if CheckSuccessValue("", &perTask) != nil {
		return InvalidField.Errorf("budget.per_task is %v; use a positive cost, or 0 for no budget", perTask)
	}
	return cmp.Or(checkRange("share", n.Share, 1), CheckName("name", n.Name))
}

// NamespaceList holds every namespace that has stored anything, in order of name.
type NamespaceList struct {
	Namespaces []Namespace `json:"namespaces"`
}
