package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"cadmas/core"
)

// Confidence is what an agent claims of its own chance of success (Eq. 3).
type Confidence []Claim

// Claim is a confidence for the tasks that have a skill and some labels.
// Without either, it is for every task.
type Claim struct {
	Skill   string   `json:"skill,omitempty"`
	Context Labels   `json:"context,omitempty"`
	Value   *float64 `json:"value"`
}

// For returns the most specific claim about a skill and context: the one with
// most labels, then one that names the skill, then the first.
func (c Confidence) For(skill string, context core.Context) (value float64, claimed bool) {
	if len(c) == 0 {
		return 0, false
	}
	labels, best := context.Labels(), -1
	for _, claim := range c {
		rank := 2 * len(claim.Context)
		if claim.Skill != "" {
			rank++
		}
		if rank > best && claim.covers(skill, labels) {
			value, best = *claim.Value, rank
		}
	}
	return value, best >= 0
}

func (c Claim) covers(skill string, labels Labels) bool {
	for name, value := range c.Context {
		if labels[name] != value {
			return false
		}
	}
	return c.Skill == "" || c.Skill == skill
}

func (c Confidence) clean() (Confidence, error) {
	if len(c) > MaxClaims {
		return nil, LimitExceeded.Errorf("confidence has %d entries, and the limit is %d; send fewer", len(c), MaxClaims)
	}
	var clean Confidence
	for i, claim := range c {
		field := fmt.Sprintf("confidence[%d]", i)
		if claim.Value == nil {
			return nil, InvalidField.Errorf("%s has no value; give a number from 0 to 1", field)
		}
		skill := CleanSkill(claim.Skill)
		if skill == AnySkill {
			skill = ""
		}
		context, err := claim.Context.Parse(field + ".context")
		if err := cmp.Or(err, checkOptional(field+".skill", skill), checkRange("confidence", claim.Value, 1)); err != nil {
			return nil, err
		}
		clean = append(clean, Claim{Skill: skill, Context: context.Labels(), Value: claim.Value})
	}
	return clean, nil
}

// UnmarshalJSON takes a number, an object of numbers by skill, or a list of claims.
func (c *Confidence) UnmarshalJSON(data []byte) error {
	var (
		forAll  *float64
		bySkill map[string]*float64
		claims  []json.RawMessage
	)
	*c = nil
	switch {
	case json.Unmarshal(data, &forAll) == nil:
		if forAll != nil {
			*c = Confidence{{Value: forAll}}
		}
	case json.Unmarshal(data, &bySkill) == nil:
		for _, skill := range slices.Sorted(maps.Keys(bySkill)) {
			*c = append(*c, Claim{Skill: skill, Value: bySkill[skill]})
		}
	case json.Unmarshal(data, &claims) == nil:
		*c = make(Confidence, len(claims))
		for i, claim := range claims {
			if err := Decode(claim, &(*c)[i]); err != nil {
				return InvalidField.Errorf("confidence[%d] must be {skill, context, value}: %v", i, err)
			}
		}
	default:
		return InvalidField.Errorf(`confidence must be a number such as 0.8, numbers by skill such as {"code": 0.8}, or a list of {skill, context, value}`)
	}
	return nil
}

// MarshalJSON writes the simplest form that says the same.
func (c Confidence) MarshalJSON() ([]byte, error) {
	bySkill := map[string]*float64{}
	for _, claim := range c {
		key := cmp.Or(claim.Skill, AnySkill)
		if len(claim.Context) > 0 || bySkill[key] != nil {
			return json.Marshal([]Claim(c))
		}
		bySkill[key] = claim.Value
	}
	if forAll := bySkill[AnySkill]; forAll != nil && len(c) == 1 {
		return json.Marshal(forAll)
	}
	return json.Marshal(bySkill)
}
