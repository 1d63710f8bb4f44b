package service

import (
	"cmp"
	"context"
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// credit is an outcome for one agent in one cell, on its way into the log.
type credit struct {
	event.Outcome
	// job is the last of Decisions. Its Entry is nil if the outcome stands alone.
	job job.Job
	// plan is set if the job is a team's.
	plan *history.Plan
	// outranked says that a higher source has already given its verdict.
	outranked     bool
	before, after core.Belief
	// revealed lists the changes in the agent that this outcome brought to light.
	revealed []core.Change
}

func newCredit(r report, cell core.Cell) *credit {
	c := &credit{Outcome: event.Outcome{Cell: cell, Score: r.Value(), Status: r.Status, Source: r.source(), Interim: r.Interim()}}
	if !r.accepted.IsZero() {
		c.Held = r.accepted.UnixNano()
	}
	return c
}

func (c *credit) summary() contract.Credit {
	return contract.Credit{
		Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels(), Learned: c.Learned && !c.outranked, Finding: contract.Finding(c.Finding),
		Before: contract.EstimateOf(c.before), After: contract.EstimateOf(c.after),
	}
}

// occurred returns the time for the event, or 0 for now. Work cannot have ended
// before it was handed out, whatever the caller's clock says. News of a job
// teaches nothing, so its place in the log does not matter.
func (c *credit) occurred(r report) int64 {
	reported := cmp.Or(r.OccurredAt.Value(), r.accepted)
	if c.job.Entry != nil && !reported.IsZero() && reported.Before(c.job.Time) {
		reported = c.job.Time
	}
	if reported.Unix() <= 0 || c.Interim && c.Label == nil {
		return 0
	}
	return reported.UnixNano()
}

func (s *Service) creditAlone(ctx context.Context, r report) *credit {
	var tag tag
	if !r.Interim() { // a label alone teaches no cell
		tag = s.tag(ctx, r.Namespace, *r.Task, nil)
	}
	c := newCredit(r, core.Cell{Agent: r.Agent, Skill: tag.skill, Context: tag.context})
	c.Task, c.Observer, c.Cost, c.LatencyMS, c.Fallback = digest(r.Task), r.From, r.Cost, r.LatencyMS, tag.guessed()
	c.Tokens, c.Label = r.Tokens, s.labelAlone(ctx, r)
	s.ledger.View(r.Namespace, func(state *fold.State) {
		c.Revision = cmp.Or(r.Revision, state.RevisionAt(r.Agent, cmp.Or(c.occurred(r), s.ledger.Now().UnixNano())))
	})
	return c
}

// creditJobs gives one credit to all of an agent's jobs in one cell, since one
// verdict is one observation.
func creditJobs(r report, jobs []job.Job, about subject) (credits []*credit, err error) {
	groups := map[*credit][]job.Job{}
	for _, j := range jobs {
		c, err := creditJob(r, j, about.plan)
		if err != nil {
			return nil, err
		}
		together := []job.Job{j}
		if i := slices.IndexFunc(credits, func(other *credit) bool { return other.Cell == c.Cell && other.outranked == c.outranked }); i >= 0 {
			c.Decisions, together = append(credits[i].Decisions, j.ID), append(groups[credits[i]], j)
			credits[i] = c
		} else {
			credits = append(credits, c)
		}
		groups[c] = together
	}
	// A run's totals say nothing of each agent's share, unless there was one agent.
	oneAgent := len(jobs) == len(about.jobs) && !slices.ContainsFunc(credits, func(c *credit) bool { return c.Agent != credits[0].Agent })
	for _, c := range credits {
		if !c.Interim && c.Status != contract.Unavailable {
			c.Cost, c.LatencyMS = meanUsage(groups[c], c.Agent)
		}
		if oneAgent {
			c.Tokens = divide(r.Tokens, len(jobs))
			c.Cost, c.LatencyMS = cmp.Or(divide(r.Cost, len(jobs)), c.Cost), cmp.Or(divide(r.LatencyMS, len(jobs)), c.LatencyMS)
		}
	}
	return credits, nil
}

func creditJob(r report, j job.Job, plan *history.Plan) (*credit, error) {
	agent := cmp.Or(r.Agent, j.Worker())
	if agent == "" && r.Status != contract.Cancelled && plan == nil {
		return nil, contract.InvalidField.Errorf(
			"decision %s left the choice to the caller; report it by decision_id, with agent naming who did the work", j.ID)
	}
	context, err := core.NewContext(j.Context)
	c := newCredit(r, core.Cell{Agent: agent, Skill: j.Skill, Context: context})
	c.job, c.plan, c.Decisions, c.Revision, c.Observer, c.Fallback = j, plan, []string{j.ID}, j.Revisions[agent], j.From, j.Degraded
	c.Failed = j.Failed
	if !j.KeepsProposal() { // shadow mode and the control group make one attempt
		c.Attempts = j.Attempts
	}
	if plan != nil {
		c.Team = &event.Team{Backbone: plan.Backbone, Formation: *plan.Formation, Planned: plan.PlannedFormation}
	}
	if !c.Interim {
		earlier := j.Verdict()
		c.Advice, c.outranked = adviceOn(j.Decision, agent), earlier != nil && earlier.Source.Outranks(c.Source)
	}
	return c, err
}

// meanUsage returns what an agent's jobs are known to have cost and taken, each.
func meanUsage(jobs []job.Job, agent string) (cost, latencyMS *float64) {
	for _, j := range jobs {
		u := j.Usage(agent)
		cost, latencyMS = job.Sum(cost, u.Cost), job.Sum(latencyMS, u.LatencyMS)
	}
	return divide(cost, len(jobs)), divide(latencyMS, len(jobs))
}

func divide(total *float64, parts int) *float64 {
	if total == nil {
		return nil
	}
	return new(*total / float64(parts))
}

func decisionsOf(credits []*credit) (ids []string) {
	for _, c := range credits {
		ids = append(ids, c.Decisions...)
	}
	return ids
}
