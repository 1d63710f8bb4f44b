package fold

import (
	"cmp"
	"encoding/json"

	"cadmas/core"
	"cadmas/internal/state/event"
)

// Teams holds, for each backbone, the evidence on working alone and as a team.
type Teams map[string]*core.Evidence

// teamsRecord is one stored part of a backbone's evidence.
type teamsRecord struct {
	Backbone string          `json:"backbone"`
	Evidence json.RawMessage `json:"evidence"`
}

// Evidence returns what is known of a backbone.
func (t Teams) Evidence(backbone string) *core.Evidence { return cmp.Or(t[backbone], noEvidence) }

// HasCell reports whether an outcome is a team's, in a cell that already has one.
func (t Teams) HasCell(o *event.Outcome) bool {
	return o.Team != nil && t.Evidence(o.Team.Backbone).Observations(teamCell(o)) > 0
}

func teamCell(o *event.Outcome) core.Cell {
	return core.TeamTask{Skill: o.Skill, Context: o.Context, Planned: o.Team.Planned}.Cell(o.Team.Formation)
}

func (t Teams) learn(o *event.Outcome) Effect {
	if !teaches(o) {
		return Effect{}
	}
	lesson := lessonOf(o)
	lesson.Cell = teamCell(o)
	return Effect{Cells: teach(t.evidenceToLearn(o.Team.Backbone), lesson, o.Late).Cells}
}

func (t Teams) evidenceToLearn(backbone string) *core.Evidence {
	if t[backbone] == nil {
		t[backbone] = core.NewEvidence()
	}
	return t[backbone]
}

func (t Teams) cells() (n int) {
	for _, evidence := range t {
		n += evidence.Len()
	}
	return n
}

func (t Teams) encode(write func(teamsRecord)) (err error) {
	for backbone, evidence := range t {
		err = cmp.Or(err, evidence.Encode(func(record json.RawMessage) error {
			write(teamsRecord{backbone, record})
			return nil
		}))
	}
	return err
}

func (t Teams) decode(data []byte) error {
	var record teamsRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return err
	}
	return t.evidenceToLearn(record.Backbone).Decode(record.Evidence)
}
