package event

import (
	"reflect"
	"testing"
)

func TestEveryKindOfEventHasItsPayload(t *testing.T) {
	kinds := 0
	for field := range reflect.TypeFor[Event]().Fields() {
		if field.Type.Kind() != reflect.Pointer {
			continue
		}
		var e Event
		payload := reflect.New(field.Type.Elem())
		reflect.ValueOf(&e).Elem().FieldByIndex(field.Index).Set(payload)
		if kinds++; any(e.Payload()) != payload.Interface() {
			t.Errorf("Payload does not return %s", field.Name)
		}
	}
	if kinds == 0 || (Event{Removed: "ada"}).Payload() != Removal("ada") || (Event{}).Payload() != nil {
		t.Error("Payload does not tell a removal from an unknown event")
	}
}
