package config

import (
	"maps"
	"reflect"
	"strings"
)

// field is a setting, or a section of them.
type field struct {
	name, doc string
	value     reflect.Value
	// choice says that the setting is one of a few words, which are in lower case.
	choice bool
}

// fields lists a struct's settings in order, with those of its inline parts.
func fields(v reflect.Value) []field {
	var all []field
	for f, value := range v.Fields() {
		if name, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); option == "inline" {
			all = append(all, fields(value)...)
		} else if name != "" && name != "-" {
			all = append(all, field{name, f.Tag.Get("doc"), value, f.Tag.Get("choice") == "true"})
		}
	}
	return all
}

func names(v reflect.Value) []string {
	var all []string
	for _, f := range fields(v) {
		all = append(all, f.name)
	}
	return all
}

// leaves returns by dotted key the settings below a struct that are no sections.
func leaves(v reflect.Value, section string) map[string]field {
	all := map[string]field{}
	for _, f := range fields(v) {
		if key := join(section, f.name); f.value.Kind() == reflect.Struct {
			maps.Copy(all, leaves(f.value, key))
		} else {
			all[key] = f
		}
	}
	return all
}

func join(section, name string) string {
	if section == "" {
		return name
	}
	return section + "." + name
}
