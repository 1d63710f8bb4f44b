package fold

import (
	"encoding/json"
	"iter"
	"maps"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Trends is the part of a state that says how things went over time. Being part
// of the fold, it survives restarts, follows retractions and is the same across
// a fleet. Its size does not grow with the number of outcomes.
type Trends struct {
	timelines   [len(resolutions)]timeline
	buckets     map[Bucket]int
	histories   map[core.Cell]*cellHistory
	changes     []CellDetection
	advised     Advised
	swaps       map[Swap]Advised
	complaints  map[string]complaints // by skill
	escalations Escalations
	triage      triageTrend
}

// Bucket is a skill in a context.
type Bucket struct {
	Skill   string       `json:"skill"`
	Context core.Context `json:"context"`
}

func newTrends() Trends {
	return Trends{buckets: map[Bucket]int{}, histories: map[core.Cell]*cellHistory{}, swaps: map[Swap]Advised{}, complaints: map[string]complaints{}}
}

func (t *Trends) add(at int64, o *event.Outcome) {
	if o.Score == nil {
		if o.Verdict == contract.VerdictMisdelegation { // a wrong turn has no score
			t.count(at, o.Agent, Tally{Misdelegations: 1})
		}
		return
	}
	t.tally(at, o)
	if o.Learned {
		t.countComplaint(o)
	}
	if o.Advice != nil {
		t.advise(o)
	}
	if o.Learned && len(o.Failed) == 0 {
		t.buckets[Bucket{o.Skill, o.Context}]++
		t.extendHistory(o.Cell, at, *o.Score)
	}
}

func (t *Trends) tally(at int64, o *event.Outcome) {
	tally, e := tallyOf(o), &t.escalations
	if len(o.Failed) > 0 {
		e.Later = e.Later.Plus(tally)
		return // only the hard tasks get this far, so they would make the agent look worse
	}
	if o.Attempts > 1 {
		e.First = e.First.Plus(tally)
	}
	t.count(at, o.Agent, tally)
}

// Escalations sums the scored attempts at tasks that were allowed more than one.
type Escalations struct {
	First Tally `json:"first"`
	Later Tally `json:"later"`
}

// Escalations returns the sums since the last reset of the namespace.
func (t *Trends) Escalations() Escalations { return t.escalations }

// Buckets yields, in no order, how many outcomes each bucket has taught.
func (t *Trends) Buckets() iter.Seq2[Bucket, int] { return maps.All(t.buckets) }

// Traffic is how many outcomes a bucket has taught.
type Traffic struct {
	Bucket
	Outcomes int
}

// Traffic yields that of each bucket, in no order.
func (t *Trends) Traffic() iter.Seq[Traffic] {
	return func(yield func(Traffic) bool) {
		for bucket, outcomes := range t.buckets {
			if !yield(Traffic{bucket, outcomes}) {
				return
			}
		}
	}
}

// trendsRecord is one line of stored trends. One group of its fields is set.
type trendsRecord struct {
	Step   time.Duration `json:"step,omitempty"`
	Period *Period       `json:"period,omitempty"`

	Bucket   *Bucket `json:"bucket,omitempty"`
	Outcomes int     `json:"outcomes,omitempty"`

	Cell    *core.Cell  `json:"cell,omitempty"`
	Runs    []Run       `json:"runs,omitempty"`
	Changes []Detection `json:"changes,omitempty"`

	Change *CellDetection `json:"change,omitempty"`

	Escalations *Escalations `json:"escalations,omitempty"`
	Triage      *triageTrend `json:"triage,omitempty"`

	Complaints map[string]complaints `json:"complaints,omitempty"`

	Shadow       *Advised      `json:"shadow,omitempty"`
	Disagreement *disagreement `json:"disagreement,omitempty"`
}

type disagreement struct {
	Swap
	Advised
}

func (t *Trends) encode(write func(trendsRecord)) {
	for i, line := range t.timelines {
		for _, period := range line {
			write(trendsRecord{Step: resolutions[i].step, Period: &period})
		}
	}
	for bucket, outcomes := range t.buckets {
		write(trendsRecord{Bucket: &bucket, Outcomes: outcomes})
	}
	for cell, history := range t.histories {
		write(trendsRecord{Cell: &cell, Runs: history.runs, Changes: history.changes})
	}
	for _, change := range t.changes {
		write(trendsRecord{Change: &change})
	}
	if t.escalations != (Escalations{}) {
		write(trendsRecord{Escalations: &t.escalations})
	}
	if t.triage.Total.Requests > 0 {
		write(trendsRecord{Triage: &t.triage})
	}
	for skill, c := range t.complaints {
		write(trendsRecord{Complaints: map[string]complaints{skill: c}})
	}
	write(trendsRecord{Shadow: &t.advised})
	for swap, sum := range t.swaps {
		write(trendsRecord{Disagreement: &disagreement{swap, sum}})
	}
}

func (t *Trends) decode(data []byte) error {
	var r trendsRecord
	if err := json.Unmarshal(data, &r); err != nil {
		return err
	}
	switch {
	case r.Period != nil && r.Period.Agents != nil:
		for i, resolution := range resolutions {
			if resolution.step == r.Step {
				t.timelines[i] = append(t.timelines[i], *r.Period)
			}
		}
	case r.Bucket != nil:
		t.buckets[*r.Bucket] = r.Outcomes
	case r.Cell != nil && len(r.Runs) > 0:
		t.histories[*r.Cell] = historyOf(r.Runs)
		t.histories[*r.Cell].changes = r.Changes
	case r.Change != nil:
		t.changes = append(t.changes, *r.Change)
	case r.Escalations != nil:
		t.escalations = *r.Escalations
	case r.Triage != nil:
		t.triage = *r.Triage
	case r.Shadow != nil:
		t.advised = *r.Shadow
	case r.Disagreement != nil:
		t.swaps[r.Disagreement.Swap] = r.Disagreement.Advised
	default:
		maps.Copy(t.complaints, r.Complaints)
	}
	return nil
}
