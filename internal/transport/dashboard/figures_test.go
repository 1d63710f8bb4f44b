package dashboard_test

import (
	"fmt"
	"testing"

	"cadmas/internal/contract"
)

func TestAJudgeIsComparedOnTheAnswerThatThePersonSaw(t *testing.T) {
	r := newRig(t)
	for i := range 10 {
		var d contract.Decision
		for attempt := range 3 {
			d = do(r, r.Handoff, contract.Handoff{
				Task: taskOf("code"), Candidates: []string{"a", "b", "c"}, Attempts: 3, After: d.ID, Session: fmt.Sprint(i), SuccessValue: new(1000.0),
			})
			do(r, r.Outcome, contract.Outcome{DecisionID: d.ID, Source: contract.FromJudge, Success: new(attempt == 2)})
		}
		do(r, r.Outcome, contract.Outcome{Session: fmt.Sprint(i), Source: contract.FromHuman, Success: new(i < 3)})
	}
	open(t, r.URL).see("#judges strong", "30%")
}

func TestATriedTaskFindsAgentsAndExploresAsRealHandoffsDo(t *testing.T) {
	r := newRig(t)
	r.teach(30, "known", "code", true, 1)
	r.teach(10, "known", "code", false, 1)
	r.teach(90, "unregistered", "code", true, 1)
	for _, name := range []string{"known", "untried"} {
		if _, err := r.PutAgent(t.Context(), "", name, contract.Agent{Skills: []string{"code"}}); err != nil {
			t.Fatal(err)
		}
	}
	d := do(r, r.Handoff, contract.Handoff{Task: taskOf("code"), Explore: new(false)})
	p := open(t, r.URL+"/#/try")
	p.until(`document.querySelector('[name="explore"]')?.checked === false && document.querySelector('[name="agents"]').value === ""`)
	p.click("main button")
	p.see("#result", "Cadmas would pick "+d.Chosen())
	p.lacks("#result", "unregistered")
}

func TestAChangeShowsUnderEachSkillThatItTouches(t *testing.T) {
	r := newRig(t)
	for _, success := range []bool{true, true, true, false} {
		for range 20 {
			for _, skill := range []string{"code", "math", "prose"} {
				r.teach(1, "ada", skill, success, 1)
			}
		}
	}
	open(t, r.URL+"/#/overview?skill=math").see("#changes", "ada got worse", "math")
}

func TestAgentsAreComparedOnTheSameKindOfTask(t *testing.T) {
	r := newRig(t)
	teach := func(agent, difficulty string, n, successes int) {
		for i := range n {
			task := &contract.Task{Skill: "code", Context: contract.Labels{"difficulty": difficulty}}
			do(r, r.Outcome, contract.Outcome{Agent: agent, Task: task, Success: new((i+1)*successes/n > i*successes/n)})
		}
	}
	teach("strong", "hard", 200, 120)
	teach("strong", "easy", 20, 20)
	teach("weak", "hard", 20, 4)
	teach("weak", "easy", 200, 160)
	p := open(t, r.URL+"/#/overview?skill=code")
	p.see("#share tbody tr:first-child", "strong")
	p.lacks("#share", "Chance", "Success")
}

func TestACostIsNotShownForAnotherSkill(t *testing.T) {
	r := newRig(t)
	r.teach(10, "ada", "sql", true, 0.001)
	r.teach(10, "bob", "prose", true, 0.02)
	do(r, r.Outcome, contract.Outcome{Agent: "ada", Task: taskOf("prose"), Success: new(true)})
	do(r, r.Outcome, contract.Outcome{Agent: "cy", Task: taskOf("prose"), Success: new(true), Tokens: new(926.0)})
	p := open(t, r.URL+"/#/overview?skill=prose&order=cost")
	p.see("#matrix tbody tr:first-child", "bob", "$0.02")
	p.see("#matrix", "ada", "926 tokens")
	p.lacks("#matrix, #share", "0.001")
}

func TestWhenEveryAttemptFailsThePageSaysWhoseAnswerStands(t *testing.T) {
	r := newRig(t)
	r.teach(20, "good", "code", true, 1)
	var d contract.Decision
	for range 3 {
		d = do(r, r.Handoff, contract.Handoff{Task: taskOf("code"), Candidates: []string{"good", "b", "c"}, Attempts: 3, After: d.ID, SuccessValue: new(1000.0)})
		r.rate(d, false)
	}
	open(t, r.URL+"/#/decision?id="+d.ID).see("#stands", "the answer of good stands")
}

func TestACellsPageKeepsNamesWholeAndKnowsNoStranger(t *testing.T) {
	r := newRig(t)
	r.teach(300, "a-very-able-agent", "code", true, 1)
	p := open(t, r.URL+"/#/cell?agent=a-very-able-agent&skill=code")
	p.see("#posterior .pin.own")
	p.until(`document.querySelector("#posterior .pin.own").offsetHeight < 30`)
	p.visit("cell?agent=stranger&skill=code")
	p.see(".notice", "stranger")
	p.lacks("main", "chance of success")
}
