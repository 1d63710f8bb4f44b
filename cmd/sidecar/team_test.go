package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/team/planner"
	"cadmas/internal/testkit"
	"cadmas/internal/testkit/llmtest"
	"cadmas/internal/testkit/trainingtest"
	"cadmas/internal/transport/client"
)

// scriptedBackbones answers each made-up task as its recorded outcomes say. A
// model that they do not name answers as the strongest does.
func scriptedBackbones(t *testing.T) string {
	tasks := map[string]dataset.Task{}
	for _, task := range trainingtest.Tasks() {
		tasks[task.Text] = task
	}
	return llmtest.Chat(t, func(c llmtest.Call) (string, error) {
		text, _, _ := strings.Cut(c.Question, "\n")
		score, known := tasks[text].Outcomes[c.Model]
		if !known {
			score = tasks[text].Outcomes[trainingtest.Strong]
		}
		if score == 0 {
			return "Answer: unsure", nil
		}
		return "Answer: " + tasks[text].Expected, nil
	})
}

func printsThat(t *testing.T, pattern string, args ...string) {
	t.Helper()
	if output, err := testkit.Run(t, args...); err != nil || !regexp.MustCompile("(?s)"+pattern).MatchString(output) {
		t.Fatalf("sidecar %s: error %v, and want %q in:\n%s", args[0], err, pattern, output)
	}
}

func TestFromProbesToARunningTeam(t *testing.T) {
	endpoint, dir := scriptedBackbones(t), t.TempDir()
	outcomes, model := filepath.Join(dir, "outcomes.jsonl"), filepath.Join(dir, "teams.json")
	sheet := "text;skill;expected\n"
	for _, task := range trainingtest.Tasks()[:200] {
		sheet += fmt.Sprintf("%s;%s;%s\n", task.Text, task.Skill, task.Expected)
	}
	collect := []string{"collect", testkit.WriteFile(t, "tasks.csv", sheet), "--endpoint", endpoint, "--trials", "1", "--out", outcomes}
	printsThat(t, "Ran 400 trials for 4000 tokens; 0 were", append(collect, "--backbone", "m0", "--backbone", "m2")...)
	printsThat(t, "200 were done before.*4 backbones", append(collect, "--backbone", "m2", "--backbone", "m5", "--backbone", "m7="+endpoint)...)

	train := []string{"train", outcomes, "--out", model, "--rollouts", "8"}
	printsThat(t, "m0, m2, m5, m7.*8 real rollouts", append(train, "--backbone", "m0", "--endpoint", endpoint)...)

	running := testkit.Start(t, testkit.Serve{Env: []string{"CADMAS_TEAMS_MODEL=" + model}})
	api := client.New(running.URL, "")
	defer api.Close()
	plan := func(query, backbone string) contract.Team {
		team, err := api.PlanTeam(t.Context(), contract.TeamRequest{Task: &contract.Task{Text: query}, Backbone: backbone})
		if err != nil {
			t.Fatal(err)
		}
		return team
	}
	if team := plan(trainingtest.Easy, "org/new"); team.Reason != contract.NoFingerprint {
		t.Errorf("got %+v before the fingerprint", team)
	}
	printsThat(t, "Ran 48 trials for 480 tokens.*Registered org/new", "fingerprint", model, "--backbone", "org/new", "--endpoint", endpoint)
	testkit.Eventually(t, "the fingerprint to be served", func() bool { return plan(trainingtest.Easy, "org/new").Method == contract.ByModel })
	alone, team := plan(trainingtest.Easy, "org/new"), plan(trainingtest.Hard, trainingtest.Weak)
	if len(alone.Roles) != 1 || len(team.Roles) < 5 {
		t.Errorf("got %d roles for a strong backbone on an easy query, and %d for a weak one on a hard query", len(alone.Roles), len(team.Roles))
	}

	run := []string{"team", "run", trainingtest.Hard, "--backbone", trainingtest.Weak, "--endpoint", endpoint, "--expected", "4"}
	ran := fmt.Sprintf("--- summarizer.*took %d tokens.*scored 0", llmtest.Tokens*len(team.Roles))
	printsThat(t, ran, append(run, "--url", running.URL)...)
	saved, _ := json.Marshal(team)
	printsThat(t, ran, append(run, "--plan", testkit.WriteFile(t, "plan.json", string(saved)))...)

	printsThat(t, "simulated rollouts", train...)
	if retrained, err := planner.ReadModel(model); err != nil || retrained.Fingerprints["org/new"] == nil || !retrained.Simulated {
		t.Errorf("training again on the same probes must keep a registered backbone; error %v", err)
	}
}

func TestAPlanAndWhatItTaughtOutlastARestart(t *testing.T) {
	first := testkit.Start(t, testkit.Serve{})
	printsThat(t, "A team of 3.*scored 1", "team", "run", "Say it", "--backbone", "m", "--endpoint", scriptedBackbones(t), "--expected", "unsure", "--url", first.URL)
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	api := client.New(testkit.Start(t, testkit.Serve{Data: first.Data}).URL, "")
	defer api.Close()
	page, err := api.Teams(t.Context(), contract.TeamQuery{})
	if err != nil || len(page.Teams) != 1 || len(page.Teams[0].Outcomes) != 1 || *page.Teams[0].Outcomes[0].Tokens != 3*llmtest.Tokens {
		t.Errorf("got %+v, error %v", page, err)
	}
	next, err := api.PlanTeam(t.Context(), contract.TeamRequest{Task: &contract.Task{Text: "Say it"}, Backbone: "m"})
	if err != nil || len(next.Candidates) != 2 || next.Candidates[1].Observations != 1 || *next.Candidates[1].Tokens != 3*llmtest.Tokens {
		t.Errorf("got %+v, error %v", next, err)
	}
}

func TestTeamRunGivesTheTeamWhatFailsAlone(t *testing.T) {
	// Only a role that has heard another gets it right.
	endpoint := llmtest.Chat(t, func(c llmtest.Call) (string, error) {
		if strings.Contains(c.Question, " said:") {
			return "Answer: together", nil
		}
		return "Answer: alone", nil
	})
	run := []string{"team", "run", "Say it", "--backbone", "m=" + endpoint, "--url", testkit.Start(t, testkit.Serve{}).URL, "--attempts", "2", "--expected"}
	printsThat(t, `A team of 1.*solo_first.*scored 1.\nAnswer: alone\n$`, append(run, "alone")...)
	printsThat(t, `A team of 1.*scored 0.*A team of 3.*scored 1.\nAnswer: together\n$`, append(run, "together")...)
	printsThat(t, `^A team of 3.*shadow.*scored 0.*No further attempt.*\nAnswer: together\n$`, append(run, "neither", "--url", testkit.Start(t, testkit.Serve{Config: "mode: shadow"}).URL)...)
}

func TestCollectGradesWithAJudgePlugin(t *testing.T) {
	endpoint := llmtest.Chat(t, func(c llmtest.Call) (string, error) { return "```sh\nexit " + c.Question + "\n```", nil })
	out := filepath.Join(t.TempDir(), "outcomes.jsonl")
	printsThat(t, "2 tasks", "collect", testkit.WriteFile(t, "tasks.jsonl", `{"text": "0"} {"text": "1"}`), "--out", out, "--trials", "1",
		"--backbone", "m="+endpoint, "--judge", "shell", "--config", testkit.WriteFile(t, "cadmas.yaml",
			"judges: {shell: {plugin: tests, config: {command: [sh, run.sh], file: run.sh, sandbox: false}}}"))
	if tasks, err := dataset.Read(out); err != nil || tasks[0].Outcomes["m"] != 1 || len(tasks[1].Outcomes) != 1 || tasks[1].Outcomes["m"] != 0 {
		t.Errorf("got %+v, error %v", tasks, err)
	}
}

func backboneOutcomes(t *testing.T) string {
	var text bytes.Buffer
	if err := dataset.Write(&text, trainingtest.Tasks()...); err != nil {
		t.Fatal(err)
	}
	return testkit.WriteFile(t, "outcomes.jsonl", text.String())
}

func TestFingerprintsSaveTheRouterPoints(t *testing.T) {
	output, err := testkit.Run(t, "team", "evaluate", "priors", backboneOutcomes(t), "--splits", "1")
	var without, with float64
	figures := regexp.MustCompile(`(?s)no prior +(\S+).*fingerprint +(\S+)`).FindStringSubmatch(output)
	if err != nil || figures == nil {
		t.Fatalf("error %v:\n%s", err, output)
	}
	if _, err := fmt.Sscan(figures[1]+" "+figures[2], &without, &with); err != nil || with >= without {
		t.Errorf("error %v:\n%s", err, output)
	}
}

func TestTeamCommandsRefuseWhatCannotWork(t *testing.T) {
	outcomes, endpoint := backboneOutcomes(t), scriptedBackbones(t)
	before, _ := os.ReadFile(outcomes)
	fresh, unanswered := filepath.Join(t.TempDir(), "out"), testkit.WriteFile(t, "tasks.jsonl", `{"text": "Hi"}`)
	run := func(plan string) []string {
		return []string{"team", "run", "Hi", "--backbone", "m=" + endpoint, "--plan", testkit.WriteFile(t, "plan.json", plan)}
	}
	for want, args := range map[string][]string{
		"has no journal to resume from": {"collect", outcomes, "--backbone", "m=" + endpoint, "--out", outcomes},
		"has no server":                 {"collect", outcomes, "--backbone", "m", "--out", fresh},
		"--trials is 0":                 {"collect", outcomes, "--trials", "0", "--out", fresh},
		"has no expected answer":        {"collect", unanswered, "--backbone", "m=" + endpoint, "--out", fresh},
		`there is no judge "j"`:         {"collect", unanswered, "--backbone", "m=" + endpoint, "--out", fresh, "--judge", "j"},
		"--out would overwrite":         {"train", outcomes, "--out", outcomes},
		"--encoder-model: is missing":   {"train", outcomes, "--out", fresh, "--encoder-url", endpoint},
		"NAME=SKILL,SKILL":              {"train", outcomes, "--out", fresh, "--domain", "math"},
		"not a whole team model":        {"fingerprint", outcomes},
		`there is no study "speed"`:     {"team", "evaluate", "speed", outcomes},
		"--attempts needs to know":      {"team", "run", "Hi", "--attempts", "2"},
		"the plan has no roles":         run(`{}`),
		`an edge from "b" to "a"`:       run(`{"rounds": 1, "roles": [{"name": "a"}, {"name": "b"}], "edges": [{"from": "b", "to": "a"}]}`),
		`no role of the plan hears "a"`: run(`{"rounds": 1, "roles": [{"name": "a"}, {"name": "b"}]}`),
	} {
		if output, err := testkit.Run(t, args...); err == nil || !strings.Contains(output, want) {
			t.Errorf("want an error with %q, got %v:\n%s", want, err, output)
		}
	}
	if after, _ := os.ReadFile(outcomes); !bytes.Equal(before, after) {
		t.Error("a refused command changed the outcomes")
	}
}
