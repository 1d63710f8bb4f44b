package testjudge

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"testing"
)

func FuzzAResultStaysInItsFolder(f *testing.F) {
	f.Add("src/main.py", "Here:\n```python\nprint(1)\n```\n~~~\nx\n")
	f.Add("../main.py", "")
	f.Fuzz(func(t *testing.T, name, reply string) {
		code, _ := extractCode(reply, name)
		archive, err := new(Judge).pack(map[string]string{name: code})
		if err != nil {
			return
		}
		if header, err := tar.NewReader(bytes.NewReader(archive)).Next(); err != nil || !fs.ValidPath(header.Name) {
			t.Errorf("got %+v, %v", header, err)
		}
	})
}

func FuzzAReportGivesAScoreInRange(f *testing.F) {
	f.Add([]byte(`<testsuites><testsuite><testcase/><testcase><failure/></testcase><testcase><skipped/></testcase></testsuite></testsuites>`))
	f.Fuzz(func(t *testing.T, report []byte) {
		if verdict, _ := partialCredit(run{report: report}, "report.xml"); !(verdict.Score >= 0 && verdict.Score <= 1) {
			t.Errorf("got %+v", verdict)
		}
	})
}
