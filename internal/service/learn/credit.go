package learn

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// credit is an outcome for one agent in one cell, on its way into the log.
type credit struct {
	event.Outcome
	// jobs are those of Decisions, and job the last. Its Entry is nil if the outcome stands alone.
	jobs []job.Job
	job  job.Job
	// usage is what the outcome says that each of the jobs took.
	usage []core.Usage
	// plan is set if the job is a team's.
	plan *history.Plan
	// outranked says that a higher source has already given its verdict.
	outranked bool
	// superseded is when the verdict was given whose place this one takes.
	superseded    time.Time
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
// teaches nothing, so its place in the log does not matter. A verdict takes the
// place of one that it replaces, or late ratings would move the past into the present.
func (c *credit) occurred(r report) int64 {
	reported := cmp.Or(c.superseded, r.OccurredAt.Value(), r.accepted)
	if c.job.Entry != nil && !reported.IsZero() && reported.Before(c.job.Time) {
		reported = c.job.Time
	}
	if reported.Unix() <= 0 || c.Interim && c.Label == nil {
		return 0
	}
	return reported.UnixNano()
}

func (l *Learner) creditAlone(ctx context.Context, r report) *credit {
	var tag tagging.Tag
	if !r.Interim() { // a label alone teaches no cell
		tag = l.Tagger.Tag(ctx, r.Namespace, *r.Task, nil)
	}
	c := newCredit(r, core.Cell{Agent: r.Agent, Skill: tag.Skill, Context: tag.Context})
	c.Task, c.Observer, c.Guessed, c.Label = contract.Digest(r.Task), r.From, tag.Guessed(), l.labelAlone(ctx, r)
	c.Cost, c.Tokens, c.LatencyMS = r.Cost, r.Tokens, r.LatencyMS
	l.Jobs.Ledger.View(r.Namespace, func(state *fold.State) {
		c.Revision = cmp.Or(r.Revision, state.RevisionAt(r.Agent, cmp.Or(c.occurred(r), l.Jobs.Ledger.Now().UnixNano())))
	})
	return c
}

// creditJobs gives one credit to all of an agent's jobs in one cell, since one
// verdict is one observation.
func creditJobs(r report, jobs []job.Job, about subject) (credits []*credit, err error) {
	for _, j := range jobs {
		c, err := creditJob(r, j, about.plan)
		if err != nil {
			return nil, err
		}
		alike := func(other *credit) bool {
			return other.Cell == c.Cell && other.outranked == c.outranked && (other.Late == nil) == (c.Late == nil)
		}
		if i := slices.IndexFunc(credits, alike); i >= 0 {
			c.Decisions, c.jobs = append(credits[i].Decisions, j.ID), append(credits[i].jobs, j)
			credits[i] = c
		} else {
			credits = append(credits, c)
		}
	}
	var stated core.Usage // for each job
	if len(jobs) == len(about.jobs) && len(jobs) > 0 {
		stated = core.Usage{Cost: r.Cost, Tokens: r.Tokens, LatencyMS: r.LatencyMS}.Times(1 / float64(len(jobs)))
	}
	apportionUsage(credits, stated)
	return credits, nil
}

// apportionUsage gives each credit the usage that the outcome states for a job, or
// else what its jobs are known to have taken. A run's totals say nothing of each of
// several agents' shares, so then they count only for the lift and the budget, and
// only if no job has figures of its own.
func apportionUsage(credits []*credit, stated core.Usage) {
	oneAgent := !slices.ContainsFunc(credits, func(c *credit) bool { return c.Agent != credits[0].Agent })
	for _, c := range credits {
		c.usage = make([]core.Usage, len(c.jobs))
		for i, j := range c.jobs {
			if c.isVerdict() {
				c.usage[i] = j.UsageAtVerdict(c.Agent)
			}
		}
		_, mean := core.SumUsage(c.usage)
		if oneAgent {
			mean = stated.Or(mean)
		} else {
			stated = stated.Unless(mean)
		}
		c.Cost, c.Tokens, c.LatencyMS = mean.Cost, mean.Tokens, mean.LatencyMS
	}
	for _, c := range credits {
		for i := range c.usage {
			c.usage[i] = stated.Or(c.usage[i])
		}
	}
}

// isVerdict reports whether the credit closes its jobs, and so has their totals.
func (c *credit) isVerdict() bool { return !c.Interim && c.Status != contract.Unavailable }

func creditJob(r report, j job.Job, plan *history.Plan) (*credit, error) {
	agent := cmp.Or(r.Agent, j.Worker())
	if agent == "" && r.Status != contract.Cancelled && plan == nil {
		return nil, contract.InvalidField.Errorf(
			"decision %s left the choice to the caller; report it by decision_id, with agent naming who did the work", j.ID)
	}
	context, err := core.NewContext(j.Context)
	c := newCredit(r, core.Cell{Agent: agent, Skill: j.Skill, Context: context})
	c.job, c.plan, c.Decisions, c.Revision, c.Observer, c.Guessed = j, plan, []string{j.ID}, j.Revisions[agent], j.From, j.Degraded
	c.jobs, c.Failed = []job.Job{j}, j.Failed
	if !j.KeepsProposal() { // shadow mode and the control group make one attempt
		c.Attempts = j.Attempts
	}
	if plan != nil {
		c.Team = &event.Team{Backbone: plan.Backbone, Formation: *plan.Formation, Planned: plan.PlannedFormation}
	}
	if !c.Interim && j.Mode == contract.Shadow && j.Recommended != "" && !j.AmongSpecialists() && j.After == "" {
		c.Advice = &event.Advice{Agent: j.Recommended, Explore: j.RecommendedReason == core.Explore}
	}
	if earlier := j.Verdict(); earlier != nil {
		c.follow(earlier)
	}
	return c, err
}

// follow relates a credit to the verdict that its job already has.
func (c *credit) follow(earlier *event.Outcome) {
	c.outranked = !c.Interim && earlier.Source.Outranks(c.Source)
	switch {
	case earlier.Score == nil || earlier.Agent != c.Agent:
	case c.Interim:
		if _, told := c.job.StepUsage(c.Agent); !told { // or it may be that of several jobs' steps
			c.Late = &event.Late{Earlier: c.job.Usage(c.Agent), Learned: earlier.Learned}
		}
	case c.Score != nil && c.Source.Outranks(earlier.Source):
		at := slices.IndexFunc(c.job.Reports, func(e ledger.Entry) bool { return e.Outcome == earlier })
		c.Supersedes, c.superseded, c.JudgeCost = earlier.Score, c.job.Reports[at].At(), earlier.JudgeCost
	}
}

// isAnothersJob reports whether triage was sure that the request was another
// specialist's. How that went says nothing of how well the agent does its own.
func (c *credit) isAnothersJob() bool {
	return c.job.Entry != nil && c.job.Triage != nil && c.job.Triage.Sure && c.job.Triage.Agent != c.Agent
}

func decisionsOf(credits []*credit) (ids []string) {
	for _, c := range credits {
		ids = append(ids, c.Decisions...)
	}
	return ids
}

func (c *credit) traced() spans.Credit {
	return spans.Credit{Outcome: &c.Outcome, Decision: c.job.Entry, Before: c.before, After: c.after}
}

// labelAlone makes an outcome that stands alone teach triage too, if it names specialists.
func (l *Learner) labelAlone(ctx context.Context, r report) *event.Label {
	if len(r.Specialists) == 0 || r.Status != contract.Finished && !r.succeeded() {
		return nil
	}
	features := l.Tagger.Features(ctx, r.Task.Text)
	if features == nil {
		return nil
	}
	return &event.Label{Features: *features, Specialists: r.Specialists, Proposed: r.Proposed, Confirmed: true, Unlearned: !l.Rollout.Learning(r.Namespace)}
}
