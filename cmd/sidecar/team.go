package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
	"cadmas/internal/lab/grade"
	"cadmas/plugins/llm"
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
	attempts int
}

func teamRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run QUERY",
		Short: "Have a backbone play a planned team on a query",
		Long: `Have a backbone play a planned team on a query.

The plan comes from the running sidecar, or from --plan. The roles' turns go to
standard error and the answer to standard output. With --expected or --judge the
answer is graded, and a sidecar that gave the plan is told the outcome. With
--attempts 2 the backbone goes alone first, and a team gets the query if that fails.`,
		Example: `  sidecar team run "How many primes are below 30?" --endpoint http://127.0.0.1:8080/v1 --backbone small --expected 10`,
		Args:    cobra.ExactArgs(1),
	}
	r := teamRun{calls: callingFlags(cmd, 0), sidecar: remoteFlags(cmd)}
	cmd.Flags().StringVar(&r.planFile, "plan", "", "JSON `file` that holds a plan, as POST /v1/teams answers it")
	cmd.Flags().StringVar(&r.task.Expected, "expected", "", "the right `answer`")
	cmd.Flags().IntVar(&r.attempts, "attempts", 1, "attempts to make at most")
	cmd.MarkFlagsMutuallyExclusive("plan", "attempts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := within("attempts", r.attempts, 1, contract.MaxAttempts); err != nil {
			return err
		}
		r.task.Text = args[0]
		if r.task.Expected == "" && r.calls.judge == "" {
			if r.attempts > 1 {
				return errors.New("--attempts needs to know when an answer fails; add --judge or --expected")
			}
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

// run grades each answer unless grader is nil, and prints the last one.
func (r *teamRun) run(cmd *cobra.Command, grader grade.Func) error {
	chat, err := r.calls.oneChat()
	if err != nil {
		return err
	}
	plan, err := r.plan(cmd, chat.Model, "")
	if err != nil {
		return err
	}
	// An answer that was paid for is printed whatever goes wrong after it.
	var answer *string
	defer func() {
		if answer != nil {
			fmt.Fprintln(dataOutput(cmd), *answer)
		}
	}()
	notes := printable{cmd.ErrOrStderr()}
	for {
		started := time.Now()
		reply, err := r.play(cmd.Context(), notes, chat, plan)
		if err != nil {
			return err
		}
		if answer = &reply.Text; grader == nil {
			return nil
		}
		outcome := contract.Outcome{Tokens: new(float64(reply.Tokens())), LatencyMS: new(float64(time.Since(started).Milliseconds()))}
		score, err := grader(cmd.Context(), r.task, reply.Text)
		if err != nil {
			return err
		}
		if fmt.Fprintf(notes, "It scored %g.\n", score); r.planFile != "" {
			return nil
		}
		outcome.Namespace, outcome.DecisionID, outcome.Score = plan.Namespace, plan.ID, &score
		if _, err := r.sidecar.client().Outcome(cmd.Context(), outcome); err != nil || score >= contract.PassMark || plan.Attempt >= plan.Attempts {
			return err
		}
		if plan, err = r.plan(cmd, chat.Model, plan.ID); err != nil {
			return err
		}
		if plan.Formation == nil {
			fmt.Fprintf(notes, "No further attempt is made (%s).\n", plan.FormationReason)
			return nil
		}
	}
}

// play has the backbone make one attempt, and notes every turn but the answer.
func (r *teamRun) play(ctx context.Context, notes io.Writer, chat *llm.Chat, plan contract.Team) (llm.Reply, error) {
	team, prompts, err := execution.TeamOf(plan)
	if err != nil {
		return llm.Reply{}, err
	}
	how := plan.Method
	if plan.FormationReason != "" {
		how += ", " + string(plan.FormationReason)
	}
	fmt.Fprintf(notes, "A team of %d, for a predicted solo success of %.2f (%s).\n", len(plan.Roles), plan.PredictedSuccess, how)
	answer, err := execution.Converse(ctx, chat, team, prompts, r.task.Text, func(turn execution.Turn) {
		fmt.Fprintf(notes, "\n--- %s, %d tokens\n", turn.Role, turn.Tokens())
		if turn.Role != team.Roles[len(team.Roles)-1].Name {
			fmt.Fprintln(notes, turn.Text)
		}
	})
	if err == nil {
		fmt.Fprintf(notes, "\nThe team took %d tokens.\n", answer.Tokens())
	}
	return answer, err
}

// plan returns the first plan, or the one after an attempt that failed.
func (r *teamRun) plan(cmd *cobra.Command, model, after string) (plan contract.Team, err error) {
	if r.planFile == "" {
		request := contract.TeamRequest{Namespace: r.sidecar.namespace, Task: &contract.Task{Text: r.task.Text}, Backbone: model, After: after}
		if r.attempts > 1 {
			request.Attempts = r.attempts
		}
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
