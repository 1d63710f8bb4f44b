package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/spans"
	"cadmas/internal/spelling"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk"
)

// longestWait is how long `wait` holds a request before it gets its 202.
const longestWait = 100 * time.Second

// grade is what one of the sidecar's judges said of a result.
type grade struct {
	sdk.Verdict
	judge string
}

// apportion notes the judge on the credits. If it lays a failure at one agent's
// door, the others get no verdict. g may be nil.
func (g *grade) apportion(credits []*credit) []*credit {
	if g == nil {
		return credits
	}
	innocent := func(c *credit) bool { return c.Agent != g.AtFault }
	if g.Score < contract.PassMark && slices.ContainsFunc(credits, func(c *credit) bool { return !innocent(c) }) {
		credits = slices.DeleteFunc(credits, innocent)
	}
	for _, c := range credits {
		c.Judge, c.JudgeCost = g.judge, g.Cost/float64(len(credits))
	}
	return credits
}

// RunJudges grades queued results until ctx ends. The rest stay on disk.
func (l *Learner) RunJudges(ctx context.Context) { l.Results.Run(ctx, l.settle) }

// submit returns once a result is synced to disk or, with wait, judged. It
// releases the outcome's locks before it waits.
func (l *Learner) submit(ctx context.Context, r report, credits []*credit, unlock func()) (_ contract.Receipt, err error) {
	o := r.Outcome
	o.ID, o.Wait = outcomeID(o, decisionsOf(credits)), false
	if o.Session != "" || o.TraceID != "" {
		// By the time that it is judged, the conversation may have gone on.
		o.Session, o.TraceID, o.Agent, o.DecisionIDs = "", "", "", decisionsOf(credits)
	}
	queued := judging.Job{
		Digest: contract.Digest(o), Outcome: o, TraceParent: telemetry.TraceParent(ctx),
		Accepted: cmp.Or(r.accepted, l.Jobs.Ledger.Now()), LearningOff: r.learningOff || !l.Rollout.Learning(o.Namespace),
	}
	if queued.Judge, err = l.chooseJudge(o.Judge, credits); err != nil {
		return contract.Receipt{}, err
	}
	if l.Results.RunsCode(queued.Judge) {
		queued.Original = r.original
	}
	for _, id := range o.Decisions() {
		d, err := l.Jobs.Decision(o.Namespace, id)
		if err != nil {
			return contract.Receipt{}, err
		}
		queued.Decisions = append(queued.Decisions, d)
	}
	ticket, repeat, err := l.Results.Add(queued)
	if err != nil {
		return contract.Receipt{}, err
	}
	if !repeat {
		l.noteJudging(queued, contract.JudgingPending, "")
	}
	if unlock(); r.Wait {
		select {
		case <-ticket.Done:
			return ticket.Receipt, ticket.Err
		case <-time.After(longestWait):
		case <-ctx.Done():
		}
	}
	return contract.Receipt{ID: o.ID, Duplicate: repeat, Pending: true, Credits: []contract.Credit{}}, nil
}

func (l *Learner) chooseJudge(named string, credits []*credit) (string, error) {
	judges := l.Results.Judges()
	choices := "one of " + strings.Join(judges, ", ")
	switch {
	case len(judges) == 0:
		return "", contract.InvalidField.Errorf("result needs a judge, and none is configured; add one under judges in the settings, or send success or score")
	case slices.Contains(judges, named):
		return named, nil
	case named != "":
		return "", contract.InvalidField.Errorf("judge %q is not configured; %s", named, spelling.Hint(named, judges, "use "+choices))
	case len(judges) == 1:
		return judges[0], nil
	case len(credits) == 1 && slices.Contains(judges, credits[0].Skill):
		return credits[0].Skill, nil
	}
	return "", contract.InvalidField.Errorf("judge is missing, and none is named after the skill; name %s", choices)
}

// settle has a queued result graded, and takes the score as an outcome.
func (l *Learner) settle(ctx context.Context, queued judging.Job, judge sdk.Judge) (contract.Receipt, error) {
	r := report{Outcome: queued.Outcome, accepted: queued.Accepted, learningOff: queued.LearningOff}
	if earlier, err := l.storedUnderID(r, r.Decisions()); earlier != nil || err != nil {
		return receiptOfRepeat(earlier), err
	}
	if l.isErasedJob(queued) {
		return contract.Receipt{}, contract.DecisionNotFound.Errorf("the result was erased with its session or namespace")
	}
	ctx = spans.WithParent(ctx, queued.TraceParent)
	var keys []lock.Key
	for _, d := range queued.Decisions {
		keys = append(keys, lock.On(d.Namespace, "decision", d.ID))
		// A crash may have lost a decision that the queue still has.
		if _, err := l.Jobs.Decision(d.Namespace, d.ID); err != nil {
			_ = l.Jobs.Add(d, "") // if this fails, so does the outcome below
		}
	}
	verdict, err := l.askJudge(ctx, queued, judge)
	receipt, state := contract.Receipt{ID: r.ID, Credits: []contract.Credit{}}, contract.JudgingAbstained
	r.Result, r.Judge = nil, ""
	switch {
	case err != nil:
	case !verdict.Abstained:
		r.Score, r.grade, state = &verdict.Score, &grade{verdict, queued.Judge}, contract.JudgingDone
		receipt, err = l.take(ctx, r)
	case r.Task == nil:
		// The job is over all the same, and its cost waits for another's verdict.
		r.ID, r.Status = "unjudged-"+contract.Digest(r.ID), contract.Finished
		_, err = l.take(ctx, r)
	}
	// The lock keeps this note from overtaking that of submit.
	defer l.locks.Lock(keys...)()
	switch {
	case err == nil:
		receipt.Detail = verdict.Detail
		l.noteJudging(queued, state, verdict.Detail)
	case ctx.Err() == nil && judging.IsFinal(err):
		l.noteJudging(queued, contract.JudgingFailed, err.Error())
	}
	return receipt, err
}

// caseOf returns what a job's judge is to see. If that has been lost, so that a
// verdict would be a guess, it says why.
func (l *Learner) caseOf(queued judging.Job) (task sdk.Task, result sdk.Result, lost string) {
	t, r, runsCode := queued.Outcome.Task, queued.Outcome.Result, l.Results.RunsCode(queued.Judge)
	if o := queued.Original; o != nil && o.Result == nil {
		return task, result, "the result held personal data, and only a masked copy outlived a restart"
	} else if o != nil {
		t, r = o.Task, o.Result
	}
	if t == nil {
		last := queued.Decisions[len(queued.Decisions)-1]
		whole := *cmp.Or(last.Whole, &history.Task{Text: last.Text})
		if held, found := l.Jobs.History.Held(last); found {
			whole = held
		}
		if whole.Masked && runsCode || whole.Withheld && len(r.Transcript)+len(r.Metadata) == 0 {
			return task, result, "the task was not kept as it came; send it in the result's transcript or metadata"
		}
		t = &contract.Task{Text: whole.Text}
		_ = json.Unmarshal(whole.Metadata, &t.Metadata) // it may have none
		if !runsCode {
			*t = l.Privacy.WholeTask(*t)
		}
	}
	task, result = sdk.Task{Text: t.Text, Metadata: map[string]any{}}, sdk.Result{Text: r.Text, Files: r.Files}
	maps.Copy(task.Metadata, t.Metadata)
	maps.Copy(task.Metadata, r.Metadata)
	for _, m := range r.Transcript {
		result.Transcript = append(result.Transcript, sdk.Message{Role: m.Role, Name: m.Name, Content: m.Content})
	}
	return task, result, ""
}

func (l *Learner) askJudge(ctx context.Context, queued judging.Job, judge sdk.Judge) (sdk.Verdict, error) {
	task, result, lost := l.caseOf(queued)
	if lost != "" {
		return sdk.Verdict{Abstained: true, Detail: lost}, nil
	}
	o := queued.Outcome
	if o.Task == nil {
		ctx, _ = spans.Join(ctx, queued.Decisions[len(queued.Decisions)-1])
	}
	ctx, span := l.Spans.Start(ctx, spans.Judge)
	defer span.End()
	span.SetAttributes(
		attribute.String("cadmas.namespace", o.Namespace),
		attribute.String("cadmas.judge", queued.Judge),
		attribute.String("cadmas.outcome.id", o.ID),
	)
	verdict, err := judge.Judge(ctx, task, result)
	if verdict.Detail = l.Privacy.Text(verdict.Detail); err != nil {
		span.SetStatus(codes.Error, "the judge failed") // its words may quote the result
		return verdict, contract.JudgeFailed.Errorf("judge %q failed, so nothing was learned: %s", queued.Judge, l.Privacy.Text(err.Error()))
	}
	l.Metrics.Judged(queued.Judge, verdict.Cost)
	span.SetAttributes(attribute.Bool("cadmas.judge.abstained", verdict.Abstained), attribute.Float64("cadmas.judge.cost", verdict.Cost))
	if !verdict.Abstained {
		span.SetAttributes(attribute.Float64("cadmas.score", verdict.Score))
	}
	return verdict, nil
}

func (l *Learner) noteJudging(queued judging.Job, state, detail string) {
	if l.isErasedJob(queued) {
		return
	}
	if !l.Privacy.StoreText {
		detail = "" // it may quote the result
	}
	for _, d := range queued.Decisions {
		if err := l.Jobs.History.SetJudging(d.Namespace, d.ID, contract.Judging{Judge: queued.Judge, State: state, Detail: detail}, l.Privacy.StoreAgentText); err != nil {
			l.Log.Warn("could not note a judge's progress", "decision", d.ID, "error", err)
		}
	}
}
