package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cadmas/internal/contract"
	"cadmas/internal/eval/dataset"
	"cadmas/internal/team/execution"
	"cadmas/internal/team/grade"
)

func teamCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "team", Short: "Run a planned team, or measure how well teams are planned"}
	cmd.AddCommand(teamRunCommand(), teamEvaluateCommand())
	return cmd
}

// teamRun is the flags of `team run`.
type teamRun struct {
	calls    *calling
	sidecar  *remote
	planFile string
	task     dataset.Task
}

func teamRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run QUERY",
		Short: "Have a backbone play a planned team on a query",
		Long: `Have a backbone play a planned team on a query.

The plan comes from the running sidecar, or from --plan. The roles' turns go to
standard error and the answer to standard output. With --expected or --judge the
answer is graded, and a sidecar that gave the plan is told the outcome.`,
		Example: `  sidecar team run "How many primes are below 30?" --endpoint http://127.0.0.1:8080/v1 --backbone small --expected 10`,
		Args:    cobra.ExactArgs(1),
	}
	r := teamRun{calls: callingFlags(cmd, 0), sidecar: remoteFlags(cmd)}
	cmd.Flags().StringVar(&r.planFile, "plan", "", "JSON `file` that holds a plan, as POST /v1/teams answers it")
	cmd.Flags().StringVar(&r.task.Expected, "expected", "", "the right `answer`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r.task.Text = args[0]
		if r.task.Expected == "" && r.calls.judge == "" {
			return r.run(cmd, nil)
		}
		grader, stop, err := r.calls.grader(cmd, r.task)
		if err != nil {
			return err
		}
		defer stop()
		return r.run(cmd, grader)
	}
	return cmd
}

// run grades the answer unless grader is nil.
func (r *teamRun) run(cmd *cobra.Command, grader grade.Func) error {
	chat, err := r.calls.oneChat()
	if err != nil {
		return err
	}
	plan, err := r.plan(cmd, chat.Model)
	if err != nil {
		return err
	}
	team, prompts, err := execution.TeamOf(plan)
	if err != nil {
		return err
	}
	notes, started := printable{cmd.ErrOrStderr()}, time.Now()
	fmt.Fprintf(notes, "A team of %d, for a predicted solo success of %.2f (%s).\n", len(plan.Roles), plan.PredictedSuccess, plan.Method)
	answer, err := execution.Converse(cmd.Context(), chat, team, prompts, r.task.Text, func(turn execution.Turn) {
		fmt.Fprintf(notes, "\n--- %s, %d tokens\n", turn.Role, turn.Tokens)
		if turn.Role != team.Roles[len(team.Roles)-1].Name {
			fmt.Fprintln(notes, turn.Text)
		}
	})
	if err != nil {
		return err
	}
	took := time.Since(started)
	fmt.Fprintln(dataOutput(cmd), answer.Text)
	fmt.Fprintf(notes, "\nThe team took %d tokens.\n", answer.Tokens)
	if grader == nil {
		return nil
	}
	score, err := grader(cmd.Context(), r.task, answer.Text)
	if err != nil {
		return err
	}
	fmt.Fprintf(notes, "It scored %g.\n", score)
	if r.planFile != "" {
		return nil
	}
	_, err = r.sidecar.client().Outcome(cmd.Context(), contract.Outcome{
		Namespace: plan.Namespace, DecisionID: plan.ID, Score: &score, Cost: new(float64(answer.Tokens)), LatencyMS: new(float64(took.Milliseconds())),
	})
	return err
}

func (r *teamRun) plan(cmd *cobra.Command, backbone string) (plan contract.Team, err error) {
	if r.planFile == "" {
		request := contract.TeamRequest{Namespace: r.sidecar.namespace, Task: &contract.Task{Text: r.task.Text}, Backbone: backbone}
		return r.sidecar.client().PlanTeam(cmd.Context(), request)
	}
	data, err := os.ReadFile(r.planFile)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err == nil {
		err = json.Unmarshal(data, &plan)
	}
	if err != nil {
		return plan, fmt.Errorf("read the plan in %s: %w; save there what POST /v1/teams answered", r.planFile, err)
	}
	return plan, nil
}
