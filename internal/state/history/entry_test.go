package history

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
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
	for want, got := range map[any]any{entry: &Entry{}, plan: &Plan{}} {
		data, err := json.Marshal(want)
		if err != nil || json.Unmarshal(data, got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v (%v)", got, want, err)
		}
	}
	data, _ := pack(entry)
	if got, err := unpack(data); err != nil || !reflect.DeepEqual(got, entry) {
		t.Errorf("got %+v, want %+v (%v)", got, entry, err)
	}
}

// Records hold the API's types, so this is what notices that one of those has renamed
// or dropped a field. Each file has every field that a record had when it was written.
func TestEveryStoredFieldIsStillRead(t *testing.T) {
	for file, again := range map[string]func([]byte) ([]byte, error){
		"decision.json": rewrite[Entry],
		"plan.json":     rewrite[Plan],
		"decision.cbor": func(data []byte) ([]byte, error) {
			e, err := unpack(data)
			if err != nil {
				return nil, err
			}
			return pack(e)
		},
	} {
		stored, err := os.ReadFile("testdata/format-1-" + file)
		if err != nil {
			t.Fatal(err)
		}
		rewritten, err := again(stored)
		decode := map[string]func([]byte, any) error{".json": json.Unmarshal, ".cbor": decoding.Unmarshal}[filepath.Ext(file)]
		var want, got map[string]any
		if err := errors.Join(err, decode(stored, &want), decode(rewritten, &got)); err != nil {
			t.Fatal(file, err)
		}
		for name := range want {
			if !reflect.DeepEqual(got[name], want[name]) {
				t.Errorf("%s: %s is %v, want %v", file, name, got[name], want[name])
			}
		}
	}
}

func rewrite[Record any](data []byte) ([]byte, error) {
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	return json.Marshal(&r)
}
