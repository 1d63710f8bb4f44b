package service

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
	"cadmas/internal/spelling"
	"cadmas/internal/state/history"
	"cadmas/plugins/sdk"
)

const (
	judgeSpan = "cadmas.judge"
	// longestWait is how long `wait` holds a request before it gets its 202.
	longestWait = 100 * time.Second
)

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
func (s *Service) RunJudges(ctx context.Context) { s.results.Run(ctx, s.settle) }

// JudgesErr names the judges that are down or failed on their last result.
func (s *Service) JudgesErr() error { return s.results.Err() }

// submit returns once a result is synced to disk or, with wait, judged. It
// releases the outcome's locks before it waits.
func (s *Service) submit(ctx context.Context, r report, credits []*credit, unlock func()) (_ contract.Receipt, err error) {
	o := r.Outcome
	o.ID, o.Wait = outcomeID(o, decisionsOf(credits)), false
	if o.Session != "" || o.TraceID != "" {
		// By the time that it is judged, the conversation may have gone on.
		o.Session, o.TraceID, o.Agent, o.DecisionIDs = "", "", "", decisionsOf(credits)
	}
	queued := judging.Job{
		Digest: digest(o), Outcome: o, TraceParent: traceParentOf(ctx),
		Accepted: cmp.Or(r.accepted, s.ledger.Now()), LearningOff: r.learningOff || !s.learning(o.Namespace),
	}
	if queued.Judge, err = s.chooseJudge(o.Judge, credits); err != nil {
		return contract.Receipt{}, err
	}
	if s.results.RunsCode(queued.Judge) {
		queued.Original = r.original
	}
	for _, id := range o.Decisions() {
		d, err := s.jobs.Decision(o.Namespace, id)
		if err != nil {
			return contract.Receipt{}, err
		}
		queued.Decisions = append(queued.Decisions, d)
	}
	ticket, repeat, err := s.results.Add(queued)
	if err != nil {
		return contract.Receipt{}, err
	}
	if !repeat {
		s.noteJudging(queued, contract.JudgingPending, "")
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

func (s *Service) chooseJudge(named string, credits []*credit) (string, error) {
	judges := s.results.Judges()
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
func (s *Service) settle(ctx context.Context, queued judging.Job, judge sdk.Judge) (contract.Receipt, error) {
	r := report{Outcome: queued.Outcome, accepted: queued.Accepted, learningOff: queued.LearningOff}
	if earlier, err := s.storedUnderID(r, r.Decisions()); earlier != nil || err != nil {
		return receiptOfRepeat(earlier), err
	}
	if s.isErasedJob(queued) {
		return contract.Receipt{}, contract.DecisionNotFound.Errorf("the result was erased with its session or namespace")
	}
	ctx = withTraceParent(ctx, queued.TraceParent)
	var keys []lockKey
	for _, d := range queued.Decisions {
		keys = append(keys, lockKey{d.Namespace, "decision", d.ID})
		// A crash may have lost a decision that the queue still has.
		if _, err := s.jobs.Decision(d.Namespace, d.ID); err != nil {
			_ = s.addDecision(d, "") // if this fails, so does the outcome below
		}
	}
	verdict, err := s.askJudge(ctx, queued, judge)
	receipt, state := contract.Receipt{ID: r.ID, Credits: []contract.Credit{}}, contract.JudgingAbstained
	r.Result, r.Judge = nil, ""
	switch {
	case err != nil:
	case !verdict.Abstained:
		r.Score, r.grade, state = &verdict.Score, &grade{verdict, queued.Judge}, contract.JudgingDone
		receipt, err = s.take(ctx, r)
	case r.Task == nil:
		// The job is over all the same, and its cost waits for another's verdict.
		r.ID, r.Status = "unjudged-"+digest(r.ID), contract.Finished
		_, err = s.take(ctx, r)
	}
	// The lock keeps this note from overtaking that of submit.
	defer s.locks.lock(keys...)()
	switch {
	case err == nil:
		receipt.Detail = verdict.Detail
		s.noteJudging(queued, state, verdict.Detail)
	case ctx.Err() == nil && judging.IsFinal(err):
		s.noteJudging(queued, contract.JudgingFailed, err.Error())
	}
	return receipt, err
}

// caseOf returns what a job's judge is to see. If that has been lost, so that a
// verdict would be a guess, it says why.
func (s *Service) caseOf(queued judging.Job) (task sdk.Task, result sdk.Result, lost string) {
	t, r, runsCode := queued.Outcome.Task, queued.Outcome.Result, s.results.RunsCode(queued.Judge)
	if o := queued.Original; o != nil && o.Result == nil {
		return task, result, "the result held personal data, and only a masked copy outlived a restart"
	} else if o != nil {
		t, r = o.Task, o.Result
	}
	if t == nil {
		last := queued.Decisions[len(queued.Decisions)-1]
		whole := *cmp.Or(last.Whole, &history.Task{Text: last.Text})
		if held, found := s.history.Held(last); found {
			whole = held
		}
		if whole.Masked && runsCode || whole.Withheld && len(r.Transcript)+len(r.Metadata) == 0 {
			return task, result, "the task was not kept as it came; send it in the result's transcript or metadata"
		}
		t = &contract.Task{Text: whole.Text}
		_ = json.Unmarshal(whole.Metadata, &t.Metadata) // it may have none
		if !runsCode {
			*t = s.maskedWhole(*t)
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

func (s *Service) askJudge(ctx context.Context, queued judging.Job, judge sdk.Judge) (sdk.Verdict, error) {
	task, result, lost := s.caseOf(queued)
	if lost != "" {
		return sdk.Verdict{Abstained: true, Detail: lost}, nil
	}
	o := queued.Outcome
	if o.Task == nil {
		ctx, _ = joinDecision(ctx, queued.Decisions[len(queued.Decisions)-1])
	}
	ctx, span := s.tracer.Start(ctx, judgeSpan)
	defer span.End()
	span.SetAttributes(
		attribute.String("cadmas.namespace", o.Namespace),
		attribute.String("cadmas.judge", queued.Judge),
		attribute.String("cadmas.outcome.id", o.ID),
	)
	verdict, err := judge.Judge(ctx, task, result)
	if verdict.Detail = s.masker.Text(verdict.Detail); err != nil {
		span.SetStatus(codes.Error, "the judge failed") // its words may quote the result
		return verdict, contract.JudgeFailed.Errorf("judge %q failed, so nothing was learned: %s", queued.Judge, s.masker.Text(err.Error()))
	}
	s.metrics.Judged(queued.Judge, verdict.Cost)
	span.SetAttributes(attribute.Bool("cadmas.judge.abstained", verdict.Abstained), attribute.Float64("cadmas.judge.cost", verdict.Cost))
	if !verdict.Abstained {
		span.SetAttributes(attribute.Float64("cadmas.score", verdict.Score))
	}
	return verdict, nil
}

func (s *Service) noteJudging(queued judging.Job, state, detail string) {
	if s.isErasedJob(queued) {
		return
	}
	if !s.settings.StoreText {
		detail = "" // it may quote the result
	}
	for _, d := range queued.Decisions {
		if err := s.history.SetJudging(d.Namespace, d.ID, contract.Judging{Judge: queued.Judge, State: state, Detail: detail}, s.settings.StoreAgentText); err != nil {
			s.log.Warn("could not note a judge's progress", "decision", d.ID, "error", err)
		}
	}
}
