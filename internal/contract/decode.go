package contract

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"cadmas/internal/spelling"
)

// Decode reads one JSON object into the request that into points to. Unlike
// json.Unmarshal it refuses unknown fields, and its errors are problems.
func Decode(body []byte, into any) error {
	if len(body) > MaxRequestBytes {
		return TooLarge()
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return MalformedJSON.Errorf("the body is not a JSON object; send one, such as {\"field\": \"value\"}")
	}
	if err := jsonv2.Unmarshal(body, into, requestRules); err != nil {
		return decodeProblem(err, reflect.TypeOf(into))
	}
	return nil
}

// requestRules accept what encoding/json accepts, in little over half the time.
var requestRules = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), jsonv2.RejectUnknownMembers(true))

// TooLarge is the problem of a request past MaxRequestBytes.
func TooLarge() error {
	return RequestTooLarge.Errorf("the request is larger than the limit of %d MiB; send less text", MaxRequestBytes>>20)
}

func decodeProblem(err error, request reflect.Type) error {
	if _, ok := errors.AsType[*Problem](err); ok {
		return err
	}
	wrong, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return MalformedJSON.Errorf("the body is not valid JSON, or is more than one object: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	if name := wrong.JSONPointer.LastToken(); errors.Is(err, jsonv2.ErrUnknownName) {
		return UnknownField.Errorf("the field %.80q is unknown here; %s", name, fieldHint(name, request))
	}
	field := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
	return InvalidField.Errorf("%.160s cannot be this %s; use %s", field, kindNames[wrong.JSONKind], jsonKind(wrong.GoType))
}

var kindNames = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a number in range"
	}
}

// fieldHint guesses what was meant by a field that a request does not have, at
// the top or one level down.
func fieldHint(name string, request reflect.Type) string {
	top := fields(request)
	if top[name] != nil {
		return "move it to the top level"
	}
	all := slices.Sorted(maps.Keys(top))
	for _, parent := range slices.Clone(all) {
		inner := fields(top[parent])
		if inner[name] != nil {
			return spelling.Hint(name, all, fmt.Sprintf("move it inside %q", parent))
		}
		all = append(all, slices.Sorted(maps.Keys(inner))...)
	}
	return spelling.Hint(name, all, "remove it, or see /openapi.yaml")
}

// fields returns the types of an object's fields by their JSON names.
func fields(t reflect.Type) map[string]reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	types := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			types[name] = field.Type
		}
	}
	return types
}

// Time is an RFC 3339 time in a request. It differs from time.Time only in
// letting an error name the field.
type Time string

// TimeOf returns t as a request gives it.
func TimeOf(t time.Time) Time { return Time(t.UTC().Format(time.RFC3339Nano)) }

// Value returns the time, or the zero time if it is missing or invalid.
func (t Time) Value() time.Time {
	parsed, _ := time.Parse(time.RFC3339, string(t))
	return parsed
}

func (t Time) check(field string) error {
	if _, err := time.Parse(time.RFC3339, string(t)); t != "" && err != nil {
		return InvalidField.Errorf("%s is %.60q; use an RFC 3339 time with its zone, such as 2026-03-01T09:30:00Z", field, t)
	}
	return nil
}
