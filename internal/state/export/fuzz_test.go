package export

import (
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

func FuzzReadExport(f *testing.F) {
	const start = `{"type":"cadmas_export","data":{"format":1}}` + "\n"
	f.Add(start + `{"type":"end"}`)
	f.Add(start + `{"type":"namespace","data":{"name":"n","seen":{"a":true}}}
{"type":"agent","data":{"name":"a","skills":["code"],"confidence":0.5}}
{"type":"trend","data":{"step":1000000000,"period":{"start":0,"agents":{"a":{"n":1}}}}}
{"type":"trend","data":{"cell":{"agent":"a","skill":"code","context":{}},"runs":[{"n":1}]}}
{"type":"observer","data":""}
{"type":"evidence","data":{"kind":"cell","agent":"a","skill":"code","state":{"tally":{"count":1}}}}
{"type":"evidence","data":{"kind":"agent","agent":"a","state":{"revisions":["1"]}}}
{"type":"checksum","data":"0"}
{"type":"end"}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Read(strings.NewReader(text), fold.Rules{})
		if err != nil && (!contract.InvalidExport.Is(err) || !strings.HasPrefix(err.Error(), "line ") && !strings.Contains(err.Error(), "empty")) {
			t.Errorf("the refusal names no line: %v", err)
		}
	})
}
