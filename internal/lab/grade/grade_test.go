package grade_test

import (
	"strings"
	"testing"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/grade"
)

func TestExpected(t *testing.T) {
	for _, tt := range []struct {
		name, reply, expected string
		want                  float64
	}{
		{"a marked answer", "9 * 2 = 18\nAnswer: 18", "18", 1},
		{"the last marked answer counts", "Answer: 18\nNo, wait.\nAnswer: 20", "18", 0},
		{"the right number in the working is not enough", "She has 18 eggs.\nAnswer: 9", "18", 0},
		{"a longer number is another number", "Answer: 180", "18", 0},
		{"a sign matters", "Answer: -18", "18", 0},
		{"money, bold and thousands", "**Answer:** $70,000.00 dollars.", "70000", 1},
		{"a sheet with decimal commas", "Answer: 1234.5", "1.234,50", 1},
		{"a sheet with spaces for thousands", "Answer: 70,000", "70\u00a0000", 1},
		{"a sheet with exponents", "Answer: 1234", "1.234E+03", 1},
		{"a sheet with exponents and decimal commas", "Answer: 1234", "1,234E+03", 1},
		{"an exponent in the answer", "Answer: 1e-3", "0.001", 1},
		{"a multiple of e is not its first number", "Answer: 2e", "2", 0},
		{"full-width digits", "Answer: 56", "５６", 1},
		{"a square is not two digits", "Answer: 2²", "22", 0},
		{"an accent as a mark of its own", "Answer: café", "cafe\u0301", 1},
		{"the answer on the next line", "Final answer:\n\n18", "18", 1},
		{"an unmarked last line", "Let me think.\nShe makes 18 dollars.", "18", 1},
		{"the result of an equation", "Answer: 9 * 2 = 18", "18", 1},
		{"hedging between numbers", "Answer: 18 or 20", "18", 0},
		{"a formula is not its first number", `Answer: 2\pi`, "2", 0},
		{"a boxed fraction", `So it is $\boxed{\dfrac{1}{2}}$. Done.`, "0.5", 1},
		{"a boxed formula", `The answer is \boxed{2 \sqrt{3}}`, `2\sqrt{3}`, 1},
		{"a choice with its text", "The answer is (C) Lysosomes", "C", 1},
		{"a choice in lower case", "answer: c.", "C", 1},
		{"an article is no choice", "Answer: A cell wall", "A", 0},
		{"another choice", "Answer: (B)", "C", 0},
		{"a literal with other spacing", "Answer: `[1,2]`", "[1, 2]", 1},
		{"a word", "Answer: Paris.", "paris", 1},
		{"silence", "", "18", 0},
		{"silence is not an empty string", "", "''", 0},
		{"an empty string", `Answer: ""`, "''", 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got, err := grade.Expected(t.Context(), dataset.Task{Expected: tt.expected}, tt.reply); got != tt.want || err != nil {
				t.Errorf("got %v, %v; want %v", got, err, tt.want)
			}
		})
	}
}

func TestATaskWithNoExpectedAnswerHasNoVerdict(t *testing.T) {
	if _, err := grade.Expected(t.Context(), dataset.Task{ID: "t7"}, ""); err == nil || !strings.Contains(err.Error(), `"t7"`) {
		t.Errorf("got %v, want an error that names the task", err)
	}
}

func TestAPointIsRefusedOnlyWhereItMayMarkThousands(t *testing.T) {
	for answers, refused := range map[string]bool{"1.234 2,5": true, "1.234 7": false, "1.234 2,5 0.125": false, "1.2340 2,5": false} {
		var tasks []dataset.Task
		for expected := range strings.FieldsSeq(answers) {
			tasks = append(tasks, dataset.Task{Expected: expected})
		}
		if err := grade.NeedExpected(tasks...); (err != nil) != refused {
			t.Errorf("%s: got %v", answers, err)
		}
	}
}
