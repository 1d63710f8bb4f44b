package httpapi

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/binding"

	"cadmas/internal/contract"
	"cadmas/internal/spelling"
)

func readBody(c *gin.Context, into any) error {
	if c.Request.ContentLength > contract.MaxRequestBytes {
		return contract.TooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, contract.MaxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return contract.TooLarge()
	} else if contract.Overloaded.Is(err) {
		return err
	} else if err != nil {
		return contract.MalformedJSON.Errorf("the body did not arrive whole: %v", err)
	}
	return contract.Decode(body, into)
}

// readQuery fills the fields of into by their form tags. A parameter that
// matches none is refused, since ignoring a filter would give a wrong answer.
func readQuery(c *gin.Context, into any) error {
	if c.Request.URL.RawQuery == "" {
		return nil
	}
	values, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return contract.InvalidField.Errorf("the query is malformed: %v; percent-encode its values", err)
	}
	types := map[string]reflect.Type{}
	for field := range reflect.TypeOf(into).Elem().Fields() {
		types[field.Tag.Get("form")] = field.Type
	}
	for name, given := range values {
		switch t := types[name]; {
		case t == nil:
			return contract.UnknownField.Errorf("this route takes no query parameter %.80q; %s", name,
				spelling.Hint(name, slices.Sorted(maps.Keys(types)), "put it in the body, or see /openapi.yaml"))
		case len(given) > 1:
			return contract.InvalidField.Errorf("the query gives %s %d times; give it once", name, len(given))
		case given[0] == "" && (t == reflect.TypeFor[contract.Time]() || t.Kind() == reflect.Pointer):
			return contract.InvalidField.Errorf("%s is empty; give it a value, or leave it out", name)
		case t.Kind() == reflect.Bool && given[0] != "true" && given[0] != "false":
			return contract.InvalidField.Errorf("%s is %.80q; use true or false", name, given[0])
		case binding.MapFormWithTag(into, map[string][]string{name: given}, "form") != nil:
			return contract.InvalidField.Errorf("%s is %.80q; use a number, and a whole one for a count", name, given[0])
		}
	}
	if namespace := values.Get("namespace"); namespace != "" {
		return contract.CheckName("namespace", namespace)
	}
	return nil
}
