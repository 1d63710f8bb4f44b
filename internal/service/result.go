package service

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/spelling"
	"cadmas/internal/state/ledger"
	"cadmas/plugins/sdk"
)

const (
	judgeSpan = "cadmas.judge"
	// longestWait is how long `wait` holds a request before it gets its 202.
	longestWait = 100 * time.Second
)

// RunJudges grades queued results until ctx ends. The rest stay on disk.
func (s *Service) RunJudges(ctx context.Context) { s.results.Run(ctx, s.settle) }

// JudgesErr names the judges that are down or failed on their last result.
func (s *Service) JudgesErr() error { return s.results.Err() }

// submit returns once a result is synced to disk or, with wait, judged.
func (s *Service) submit(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	wait := o.Wait
	o.Wait = false
	o.ID = s.outcomeID(o)
	receipt, ticket, err := s.enqueue(ctx, o)
	if ticket == nil || !wait {
		return receipt, err
	}
	select {
	case <-ticket.Done:
		return ticket.Receipt, ticket.Err
	case <-time.After(longestWait):
	case <-ctx.Done():
	}
	return receipt, nil
}

// enqueue refuses now whatever would be refused after the verdict. It returns
// no ticket for a result that was judged before.
func (s *Service) enqueue(ctx context.Context, o contract.Outcome) (contract.Receipt, *judging.Ticket, error) {
	defer s.locks.lock(outcomeLocks(o)...)()
	if receipt, err := s.judgedBefore(o); receipt.Duplicate || err != nil {
		return receipt, nil, err
	}
	credits, _, err := s.credits(ctx, o)
	if err != nil {
		return contract.Receipt{}, nil, err
	}
	job := judging.Job{Digest: digest(o), Outcome: o}
	if job.Judge, err = s.chooseJudge(o.Judge, credits); err != nil {
		return contract.Receipt{}, nil, err
	}
	for _, id := range decisionIDs(o) {
		d, err := s.decision(o.Namespace, id)
		if err != nil {
			return contract.Receipt{}, nil, err
		}
		job.Decisions = append(job.Decisions, d)
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	job.TraceParent = carrier[traceParent]
	ticket, repeat, err := s.results.Add(job)
	if err != nil {
		return contract.Receipt{}, nil, err
	}
	if !repeat {
		s.noteJudging(job, contract.JudgingPending, "")
	}
	return contract.Receipt{ID: o.ID, Duplicate: repeat, Pending: true, Credits: []contract.Credit{}}, ticket, nil
}

// judgedBefore returns the stored verdict, as a duplicate, if there is one.
func (s *Service) judgedBefore(o contract.Outcome) (contract.Receipt, error) {
	stored, err := s.ledger.ByID(o.Namespace, o.ID)
	if len(stored) == 0 || err != nil {
		return contract.Receipt{}, err
	}
	i := slices.IndexFunc(stored, func(e ledger.Entry) bool {
		return e.Outcome.Status == "" && isAbout(o, e.Outcome) && (o.Agent == "" || o.Agent == e.Outcome.Agent)
	})
	if i < 0 {
		return contract.Receipt{}, contract.OutcomeConflict.Errorf("id %q belongs to another outcome, %s; use a new id", o.ID, describe(stored[0].Outcome))
	}
	return contract.Receipt{ID: o.ID, Duplicate: true, Score: stored[i].Outcome.Score, Credits: []contract.Credit{}}, nil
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

// settle has a result graded and learns the verdict.
func (s *Service) settle(ctx context.Context, job judging.Job, judge sdk.Judge) (contract.Receipt, error) {
	o := job.Outcome
	if receipt, err := s.judgedBefore(o); receipt.Duplicate || err != nil {
		return receipt, err
	}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParent: job.TraceParent})
	for _, d := range job.Decisions {
		// A crash may have lost a decision that the queue still has.
		if _, err := s.decision(o.Namespace, d.ID); err != nil {
			_ = s.history.Add(d, "") // if this fails, so does the outcome below
		}
	}
	verdict, err := s.grade(ctx, job, judge)
	var receipt contract.Receipt
	if err == nil {
		o.Result, o.Judge, o.Score = nil, "", &verdict.Score
		receipt, err = s.Outcome(ctx, o)
	}
	// The lock keeps this note from overtaking that of enqueue.
	defer s.locks.lock(outcomeLocks(o)...)()
	switch {
	case err == nil:
		receipt.Detail = verdict.Detail
		s.noteJudging(job, contract.JudgingDone, verdict.Detail)
	case ctx.Err() == nil && judging.IsFinal(err):
		s.noteJudging(job, contract.JudgingFailed, err.Error())
	}
	return receipt, err
}

func (s *Service) grade(ctx context.Context, job judging.Job, judge sdk.Judge) (sdk.Verdict, error) {
	o := job.Outcome
	task := sdk.Task{Metadata: map[string]any{}}
	if o.Task != nil {
		task.Text = o.Task.Text
		maps.Copy(task.Metadata, o.Task.Metadata)
	} else {
		last := job.Decisions[len(job.Decisions)-1]
		task.Text = last.Text
		ctx, _ = joinDecision(ctx, last)
	}
	maps.Copy(task.Metadata, o.Result.Metadata)

	ctx, span := s.tracer.Start(ctx, judgeSpan)
	defer span.End()
	span.SetAttributes(
		attribute.String("cadmas.namespace", o.Namespace),
		attribute.String("cadmas.judge", job.Judge),
		attribute.String("cadmas.outcome.id", o.ID),
	)
	verdict, err := judge.Judge(ctx, task, sdk.Result{Text: o.Result.Text, Files: o.Result.Files})
	if err != nil {
		span.SetStatus(codes.Error, "the judge failed") // its words may quote the result
		return verdict, contract.JudgeFailed.Errorf("judge %q could not tell, so nothing was learned: %v", job.Judge, err)
	}
	span.SetAttributes(attribute.Float64("cadmas.score", verdict.Score))
	return verdict, nil
}

func (s *Service) noteJudging(job judging.Job, state, detail string) {
	if !s.settings.StoreText {
		detail = "" // it may quote the result
	}
	for _, d := range job.Decisions {
		if err := s.history.SetJudging(d.Namespace, d.ID, contract.Judging{Judge: job.Judge, State: state, Detail: detail}); err != nil {
			s.log.Warn("could not note a judge's progress", "decision", d.ID, "error", err)
		}
	}
}
