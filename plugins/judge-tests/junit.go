package testjudge

import (
	"encoding/xml"
	"fmt"

	"cadmas/plugins/sdk"
)

// suite is a <testsuite> or the <testsuites> around them.
type suite struct {
	Suites []suite `xml:"testsuite"`
	Cases  []struct {
		Failure *struct{} `xml:"failure"`
		Error   *struct{} `xml:"error"`
		Skipped *struct{} `xml:"skipped"`
	} `xml:"testcase"`
}

// count leaves skipped tests out.
func (s suite) count() (passed, ran int) {
	for _, inner := range s.Suites {
		p, r := inner.count()
		passed, ran = passed+p, ran+r
	}
	for _, c := range s.Cases {
		switch {
		case c.Failure != nil || c.Error != nil:
			ran++
		case c.Skipped == nil:
			passed, ran = passed+1, ran+1
		}
	}
	return passed, ran
}

// partialCredit treats a missing report as the judge's fault: test runners
// write one even for code that does not compile.
func partialCredit(r run, name string) (sdk.Verdict, error) {
	var report suite
	if err := xml.Unmarshal(r.report, &report); err != nil {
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
