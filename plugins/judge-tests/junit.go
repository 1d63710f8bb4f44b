package testjudge

import (
	"context"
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
	return err == nil && xml.Unmarshal(r.report, new(suite)) == nil
}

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
