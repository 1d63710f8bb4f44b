package testjudge

import (
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestReportsAsRunnersWriteThem(t *testing.T) {
	halfPassed := func(more, output string) string {
		return `<testsuites><testcase name="a"/><testcase><failure message="` + output + `">` + output + `</failure></testcase>` + more + `</testsuites>`
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + halfPassed("", "é"))
	for name, report := range map[string]string{
		"raw escape bytes":              halfPassed("", "\x1b[31mred\x1b[0m\x00"),
		"escape bytes as entities":      halfPassed("", "&#27;[31m &#x0;"),
		"declared Latin-1":              `<?xml version="1.0" encoding="ISO-8859-1"?>` + halfPassed("", "caf\xe9"),
		"Latin-1 declared as UTF-8":     `<?xml version="1.0" encoding="UTF-8"?>` + halfPassed("", "caf\xe9"),
		"a byte order mark and XML 1.1": "\ufeff<?xml version='1.1'?>\r\n" + halfPassed("", "é"),
		"UTF-16":                        wide,
		"googletest's disabled test":    halfPassed(`<testcase name="DISABLED_b" status="notrun" result="suppressed"/>`, ""),
		"CTest's disabled test":         halfPassed(`<testcase status="disabled"/>`, ""),
		"Node's failing to-do":          halfPassed(`<testcase><skipped type="todo"/><failure/></testcase>`, ""),
	} {
		if verdict, err := partialCredit(run{status: 1, report: []byte(report)}, "report.xml"); err != nil || verdict.Score != 0.5 {
			t.Errorf("%s: got %+v, %v", name, verdict, err)
		}
	}
}
