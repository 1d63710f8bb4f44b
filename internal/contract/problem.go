// Package contract holds the requests, answers, errors and limits that
// api/openapi.yaml describes. Every transport and client shares them.
package contract

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Problem is an RFC 9457 problem document, and the error that callers see.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// Code is a stable kind of problem.
type Code struct {
	Name   string
	Status int
}

// The kinds of problem.
var (
	MalformedJSON      = Code{"malformed_json", http.StatusBadRequest}
	UnknownField       = Code{"unknown_field", http.StatusBadRequest}
	InvalidField       = Code{"invalid_field", http.StatusBadRequest}
	LimitExceeded      = Code{"limit_exceeded", http.StatusBadRequest}
	NotACandidate      = Code{"not_a_candidate", http.StatusBadRequest}
	Unauthorized       = Code{"unauthorized", http.StatusUnauthorized}
	ForbiddenOrigin    = Code{"forbidden_origin", http.StatusForbidden}
	RouteNotFound      = Code{"route_not_found", http.StatusNotFound}
	NamespaceNotFound  = Code{"namespace_not_found", http.StatusNotFound}
	AgentNotFound      = Code{"agent_not_found", http.StatusNotFound}
	DecisionNotFound   = Code{"decision_not_found", http.StatusNotFound}
	SessionNotFound    = Code{"session_not_found", http.StatusNotFound}
	OutcomeNotFound    = Code{"outcome_not_found", http.StatusNotFound}
	MethodNotAllowed   = Code{"method_not_allowed", http.StatusMethodNotAllowed}
	RequestConflict    = Code{"request_conflict", http.StatusConflict}
	OutcomeConflict    = Code{"outcome_conflict", http.StatusConflict}
	BeyondHorizon      = Code{"beyond_horizon", http.StatusConflict}
	RequestTooLarge    = Code{"request_too_large", http.StatusRequestEntityTooLarge}
	Internal           = Code{"internal", http.StatusInternalServerError}
	Overloaded         = Code{"overloaded", http.StatusServiceUnavailable}
	StorageUnavailable = Code{"storage_unavailable", http.StatusServiceUnavailable}
)

// Errorf returns a problem of this kind. The detail should name the field and
// the remedy.
func (c Code) Errorf(format string, args ...any) error {
	return c.problem(fmt.Sprintf(format, args...))
}

func (c Code) problem(detail string) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(c.Status), Status: c.Status, Code: c.Name, Detail: detail}
}

// Is reports whether err is a problem of this kind.
func (c Code) Is(err error) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Code == c.Name
}

// IsRefusal reports whether err says that a request is wrong, so that sending it
// again cannot help. Any other error is the sidecar's own trouble, and may pass.
func IsRefusal(err error) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && !slices.ContainsFunc([]Code{Internal, Overloaded, StorageUnavailable, JudgeFailed, JudgeQueueFull}, func(c Code) bool { return c.Is(p) })
}

// ProblemOf returns the document for any error.
func ProblemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	return Internal.problem(err.Error())
}
