package learn

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/service/lock"
	"cadmas/internal/spelling"
	"cadmas/internal/state/history"
)

// subject is the work that an outcome is about. It has no jobs if the outcome
// stands alone.
type subject struct {
	jobs []job.Job
	// plan is set if the one job is a team's.
	plan *history.Plan
	// named holds the decisions that the outcome names, whether they saw work or not.
	named []string
	// watched says that one of those is part of a conversation that the sidecar reads.
	watched bool
}

// subjectOf finds an outcome's jobs and locks them, with its id. unlock may be
// called more than once.
func (l *Learner) subjectOf(ctx context.Context, r report) (about subject, unlock func(), err error) {
	var entries []*history.Entry
	var plan *history.Plan
	if r.Session != "" || r.TraceID != "" {
		entries, err = l.conversation(ctx, r.Outcome)
	} else {
		entries, plan, err = l.namedDecisions(r.Outcome)
	}
	if err != nil {
		return about, nil, err
	}
	about, unlock, err = l.lockJobs(r, entries)
	about.plan = plan
	return about, unlock, err
}

// lockJobs locks and loads the jobs of some decisions. Of a whole conversation's, it keeps those that saw work.
func (l *Learner) lockJobs(r report, entries []*history.Entry) (about subject, unlock func(), err error) {
	var keys []lock.Key
	if r.ID != "" {
		keys = append(keys, lock.On(r.Namespace, "outcome", r.ID))
	}
	for _, e := range entries {
		about.watched = about.watched || e.AmongSpecialists()
		keys, about.named = append(keys, lock.On(r.Namespace, "decision", e.ID)), append(about.named, e.ID)
	}
	unlock = sync.OnceFunc(l.locks.Lock(keys...))
	if about.jobs, err = l.Jobs.LoadAll(r.Namespace, entries); err != nil {
		unlock()
		return about, nil, err
	}
	if r.Session != "" || r.TraceID != "" {
		about.jobs = slices.DeleteFunc(job.WorkedOn(about.jobs, r.succeeded()), func(j job.Job) bool { return r.Agent != "" && j.Worker() != r.Agent })
	}
	return about, unlock, nil
}

func (l *Learner) conversation(ctx context.Context, o contract.Outcome) (entries []*history.Entry, err error) {
	q := contract.DecisionQuery{Namespace: o.Namespace, Session: o.Session, TraceID: strings.ToLower(o.TraceID)}
	err = l.Jobs.Await(ctx, func() error {
		if entries, err = l.Jobs.Decisions(q); len(entries) > 0 || err != nil {
			return err
		}
		return contract.DecisionNotFound.Errorf("namespace %q has no decision with the session or trace %q, or they have expired; check it and the namespace",
			o.Namespace, o.Session+o.TraceID)
	})
	if err == nil && !slices.ContainsFunc(entries, func(e *history.Entry) bool { return checkWorker(o.Agent, e) == nil }) {
		err = checkWorker(o.Agent, entries[0])
	}
	return entries, err
}

func (l *Learner) namedDecisions(o contract.Outcome) (entries []*history.Entry, plan *history.Plan, err error) {
	for _, id := range o.Decisions() {
		e, err := l.Jobs.Decision(o.Namespace, id)
		if contract.DecisionNotFound.Is(err) {
			if plan, _ = l.Jobs.History.Plan(o.Namespace, id); plan != nil {
				return []*history.Entry{plan.AsDecision()}, plan, checkTeamOutcome(o, id)
			}
			err = contract.DecisionNotFound.Errorf("%v, or report the outcome with agent and task instead", err)
		}
		if err != nil {
			return nil, nil, err
		}
		if err := checkWorker(o.Agent, e); err != nil {
			return nil, nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil, nil
}

func checkTeamOutcome(o contract.Outcome, plan string) error {
	switch {
	case len(o.Decisions()) > 1 || o.Agent != "":
		return contract.InvalidField.Errorf("%s is a team's plan; report it by itself, as decision_id and with no agent", plan)
	case o.Result != nil:
		return contract.InvalidField.Errorf("%s is a team's plan, whose result no judge grades here; send success, score or status", plan)
	}
	return nil
}

// checkWorker keeps a mangled name from becoming a new agent.
func checkWorker(agent string, d *history.Entry) error {
	if agent == "" {
		return nil
	}
	var known []string
	for _, c := range d.Candidates {
		known = append(known, c.Agent)
	}
	for _, out := range d.Ineligible {
		known = append(known, out.Agent)
	}
	known = slices.DeleteFunc(slices.Concat(known, d.Specialists, []string{d.Proposed, d.From}), func(name string) bool { return name == "" })
	if slices.Contains(known, agent) {
		return nil
	}
	hint := spelling.Hint(agent, known, "")
	if hint == "" && d.Agent == nil && len(d.Candidates) == 0 {
		return nil // the framework had to look further
	}
	return contract.NotACandidate.Errorf("agent %q was no candidate in decision %s; %s", agent, d.ID,
		cmp.Or(hint, "use one of "+strings.Join(known[:min(len(known), 10)], ", ")))
}
