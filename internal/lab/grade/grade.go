// Package grade scores a model's reply to a task.
package grade

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"cadmas/internal/lab/dataset"
)

// Instruction asks for a reply in the form that [Expected] reads.
const Instruction = `End your reply with a line of the form "Answer: ...". If code is asked for, end with the code in one fenced block instead.`

// Func scores a reply from 0 to 1. An error means that there is no verdict.
type Func func(ctx context.Context, task dataset.Task, reply string) (float64, error)

// Expected scores 1 if the reply's final answer is the task's expected one.
func Expected(_ context.Context, task dataset.Task, reply string) (float64, error) {
	if err := NeedExpected(task); err != nil {
		return 0, err
	}
	if answer := finalAnswer(reply); answer != "" && matches(answer, task.Expected) {
		return 1, nil
	}
	return 0, nil
}

// NeedExpected returns an error unless [Expected] can grade all the tasks.
func NeedExpected(tasks ...dataset.Task) error {
	var (
		unclear        *dataset.Task
		commas, points bool
	)
	for _, task := range tasks {
		switch expected := strings.TrimSpace(task.Expected); {
		case expected == "":
			return fmt.Errorf("task %q has no expected answer; add one, or name a judge with --judge", task.ID)
		case pointOrThousands.MatchString(expected):
			unclear = &task
		case decimalComma.MatchString(expected):
			commas = true
		case decimalPoint.MatchString(expected):
			points = true
		}
	}
	if unclear != nil && commas && !points {
		return fmt.Errorf("task %q expects %s among answers with decimal commas; remove the point if it marks thousands, or else add a final 0",
			unclear.ID, unclear.Expected)
	}
	return nil
}

var (
	marker   = regexp.MustCompile(`(?i)\banswer[*_ ]*(?:is\b:?|[:=：])|####`)
	boxed    = regexp.MustCompile(`\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}`)
	fraction = regexp.MustCompile(`\\[dt]?frac\{(-?\d+)\}\{(\d+)\}`)
	number   = regexp.MustCompile(`-?(?:\d{1,3}(?:,\d{3})+|\d+|\B\.\d+)(?:\.\d+|/\d+)?(?:[eE][-+]?\d{1,3}\b)?`)
	choice   = regexp.MustCompile(`^(?:(?i:option|choice) )?\(?([A-Za-z])(?:[).:]|$)|\(([A-Z])\)`)
	// decimalComma marks a number whose comma cannot be one of thousands.
	decimalComma = regexp.MustCompile(`^-?(?:[\d.]+,(?:\d\d?|\d{4,})|0,\d+|\d,\d+[eE][-+]\d+)$`)
	// pointOrThousands marks a number such as 1.234, whose point could be either.
	pointOrThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
	decimalPoint     = regexp.MustCompile(`^-?[\d,]*\.\d+$`)
	// formula marks an answer such as 2\sqrt{3}, which is more than its first number.
	formula = regexp.MustCompile(`\\(?:sqrt|pi)|[\^√π]|\d\s*[+*]|\d[a-z]\b`)
	dress   = strings.NewReplacer("**", "", "`", "", `\$`, "", "$", "", `\(`, "", `\)`, "", `\left`, "", `\right`, "", `\dfrac`, `\frac`, "−", "-")
)

// finalAnswer is the last boxed expression, or the line after the last "Answer:",
// whichever comes later; failing both it is the last line.
func finalAnswer(reply string) string {
	tail, marked := reply, false
	if all := marker.FindAllStringIndex(reply, -1); all != nil {
		tail, marked = reply[all[len(all)-1][1]:], true
	}
	if all := boxed.FindAllStringSubmatch(tail, -1); all != nil {
		return all[len(all)-1][1]
	}
	lines := strings.Split(strings.TrimSpace(dress.Replace(tail)), "\n")
	if marked {
		return lines[0]
	}
	return lines[len(lines)-1]
}

func matches(answer, expected string) bool {
	answer, expected = bare(answer), strings.Join(strings.Fields(bare(expected)), "")
	if strings.EqualFold(strings.Join(strings.Fields(answer), ""), expected) {
		return true
	}
	if decimalComma.MatchString(expected) {
		expected = strings.NewReplacer(".", "", ",", ".").Replace(expected)
	}
	if expected != "" && number.FindString(expected) == expected {
		answer = answer[strings.LastIndex(answer, "=")+1:]
		found := number.FindAllString(answer, -1)
		return len(found) == 1 && !formula.MatchString(strings.Replace(answer, found[0], "0", 1)) && sameNumber(found[0], expected)
	}
	picked := choice.FindStringSubmatch(answer)
	return picked != nil && strings.EqualFold(picked[1]+picked[2], strings.Trim(expected, "()"))
}

func bare(text string) string {
	text = norm.NFC.String(width.Fold.String(text)) // NFKC would make 22 of 2²
	text = fraction.ReplaceAllString(dress.Replace(text), "$1/$2")
	return strings.Trim(strings.TrimRight(text, ". \t\r"), ` "'`)
}

func sameNumber(a, b string) bool {
	x, okX := new(big.Rat).SetString(strings.ReplaceAll(a, ",", ""))
	y, okY := new(big.Rat).SetString(strings.ReplaceAll(b, ",", ""))
	return okX && okY && x.Cmp(y) == 0
}
