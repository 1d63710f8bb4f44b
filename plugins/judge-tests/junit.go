package testjudge

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cadmas/plugins/sdk"
)

// suite is a <testsuite> or the <testsuites> around them.
type suite struct {
	Suites []suite    `xml:"testsuite"`
	Cases  []testCase `xml:"testcase"`
}

type testCase struct {
	// Status is how googletest and CTest mark a test that is disabled.
	Status  string    `xml:"status,attr"`
	Failure *struct{} `xml:"failure"`
	Error   *struct{} `xml:"error"`
	Skipped *struct {
		Type string `xml:"type,attr"`
	} `xml:"skipped"`
}

var declaration = regexp.MustCompile(`<\?xml[^>]*>`)

// readReport needs only the structure, which is in ASCII. Runners copy the
// tests' output into a report in any encoding, and with control characters that
// XML forbids, raw or as entities, so all of that is blanked.
func readReport(report []byte) (s suite, _ error) {
	report, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), report)
	if err != nil {
		return s, err
	}
	report = bytes.Map(func(r rune) rune {
		if r > '~' || r == '&' || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return '_'
		}
		return r
	}, declaration.ReplaceAll(report, nil))
	err = xml.Unmarshal(report, &s)
	return s, err
}

// count leaves out the tests that were skipped, disabled or marked as to do.
func (s suite) count() (passed, ran int) {
	for _, inner := range s.Suites {
		p, r := inner.count()
		passed, ran = passed+p, ran+r
	}
	for _, c := range s.Cases {
		switch {
		case c.Skipped != nil && c.Skipped.Type == "todo":
		case c.Failure != nil || c.Error != nil:
			ran++
		case c.Skipped == nil && c.Status != "notrun" && c.Status != "disabled" && c.Status != "skipped":
			passed, ran = passed+1, ran+1
		}
	}
	return passed, ran
}

// byReport scores a run by its JUnit report. Test runners write one even for code
// that does not compile, so without one the result crashed the runner or the
// judge is broken. A run on the fixture alone tells which.
func (j *Judge) byReport(ctx context.Context, r run) (sdk.Verdict, error) {
	verdict, err := partialCredit(r, j.settings.JUnit)
	if err != nil && j.reportsOnTheFixture(ctx) {
		return sdk.Verdict{Detail: "the result ended the test run before its report, " + r.detail()}, nil
	}
	return verdict, err
}

func (j *Judge) reportsOnTheFixture(ctx context.Context) bool {
	archive, err := j.pack(nil)
	if err != nil {
		return false
	}
	r, err := j.run(ctx, j.settings.Command, archive)
	if err == nil {
		_, err = readReport(r.report)
	}
	return err == nil
}

func partialCredit(r run, name string) (sdk.Verdict, error) {
	report, err := readReport(r.report)
	if err != nil {
		return sdk.Verdict{}, fmt.Errorf("the command left no JUnit report in %s (%w): %s", name, err, r.detail())
	}
	passed, ran := report.count()
	verdict := sdk.Verdict{Detail: fmt.Sprintf("%d of %d tests passed, %s", passed, ran, r.detail())}
	// A failed run whose tests all passed failed outside them, as in a build.
	if ran > 0 && (r.status == 0 || passed < ran) {
		verdict.Score = float64(passed) / float64(ran)
	}
	return verdict, nil
}
