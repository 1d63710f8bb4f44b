package history

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

// fill gives every field a value other than its zero.
func fill(v reflect.Value) {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		*value = time.Unix(1, 0).UTC()
		return
	case *json.RawMessage:
		*value = []byte("{}")
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf('7').Convert(v.Type()))
	}
}

func TestARecordKeepsEveryField(t *testing.T) {
	entry, plan := &Entry{}, &Plan{}
	fill(reflect.ValueOf(entry).Elem())
	fill(reflect.ValueOf(plan).Elem())
	entry.Resumed, entry.ResumedText = false, "" // these are of one answer, not of the decision
	for want, got := range map[any]any{entry: &Entry{}, plan: &Plan{}} {
		data, err := json.Marshal(want)
		if err != nil || json.Unmarshal(data, got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v (%v)", got, want, err)
		}
	}
}
