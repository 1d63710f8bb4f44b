package config

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Reference returns a Markdown table of the settings in a struct of defaults.
func Reference(defaults any) string {
	var table strings.Builder
	table.WriteString("| setting | default | meaning |\n|---|---|---|\n")
	describe(&table, reflect.ValueOf(defaults), "", map[string]bool{})
	return table.String()
}

// describe leaves out of a list's or a map's entries the settings whose meaning it has given already.
func describe(table *strings.Builder, v reflect.Value, section string, given map[string]bool) {
	for _, f := range fields(v) {
		key, kind := join(section, f.name), f.value.Kind()
		if kind == reflect.Struct {
			describe(table, f.value, key, given)
			continue
		}
		if isEntry := strings.HasSuffix(section, ".NAME") || strings.HasSuffix(section, "[]"); isEntry && given[f.doc] {
			continue
		}
		given[f.doc] = true
		fmt.Fprintf(table, "| `%s` | %s | %s |\n", key, spell(f.value), strings.ReplaceAll(f.doc, "|", `\|`))
		if kind == reflect.Map && f.value.Type().Elem().Kind() == reflect.Struct {
			describe(table, reflect.Zero(f.value.Type().Elem()), key+".NAME", given)
		} else if kind == reflect.Slice && f.value.Type().Elem().Kind() == reflect.Struct {
			describe(table, reflect.Zero(f.value.Type().Elem()), key+"[]", given)
		}
	}
}

func spell(v reflect.Value) string {
	if d, ok := v.Interface().(time.Duration); ok {
		return "`" + strings.Replace(str2duration.String(d), "1w", "7d", 1) + "`"
	}
	if kind := v.Kind(); (kind == reflect.String || kind == reflect.Map || kind == reflect.Slice) && v.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("`%v`", v)
}
