package core

import (
	"encoding/json"
	"math"
	"testing"
)

// market is a team whose spending a pacer controls.
type market struct {
	costs, rates map[string]float64
	attempts     int
	// delay is how many costs wait before the pacer hears of them, as in a fleet.
	delay int
}

// play returns the mean success and cost of some tasks.
func (m market) play(t *testing.T, e *Evidence, pacer *Pacer, tasks int) (success, cost float64) {
	p, rng := mustPolicy(t, "adaptive"), seeded(tasks)
	var waiting []Expense
	for range tasks {
		h := among("small", "medium", "large")
		h.SuccessValue = pacer.SuccessValue()
		hardness := rng.Float64()
		for h.Attempts = m.attempts; h.Attempts > 0; h.Attempts-- {
			agent := p.Decide(e, h, rng).Agent
			if agent == "" {
				break
			}
			o := costing(agent, m.costs[agent]*(0.5+rng.Float64()))
			o.Failed, h.Failed, cost = h.Failed, append(h.Failed, agent), cost+*o.Cost
			if hardness < m.rates[agent] {
				o.Score, success, h.Attempts = 1, success+1, 0
			}
			e.Learn(o)
			waiting = append(waiting, Expense{*o.Cost, len(o.Failed) > 0, h.SuccessValue})
		}
		for ; len(waiting) > m.delay; waiting = waiting[1:] {
			pacer.Spend(waiting[0])
		}
	}
	return success / float64(tasks), cost / float64(tasks)
}

func newMarket() market {
	return market{
		costs:    map[string]float64{"small": 1, "medium": 4, "large": 20},
		rates:    map[string]float64{"small": 0.5, "medium": 0.75, "large": 0.95},
		attempts: 1,
	}
}

func TestAPacerBuysTheMostThatItsBudgetCan(t *testing.T) {
	for name, c := range map[string]struct {
		budget          float64
		attempts, delay int
		// best is the success of the best mix, worked out by hand.
		best float64
	}{
		"half small and half medium":            {2.5, 1, 0, 0.625},
		"half medium and half large":            {12, 1, 0, 0.85},
		"with costs that come late":             {12, 1, 50, 0.85},
		"with costs that come very late":        {12, 1, 300, 0.85},
		"with a low budget and very late costs": {2.5, 1, 300, 0.625},
		"small, medium and at times large":      {5.5, 3, 0, 0.85},
	} {
		m := newMarket()
		m.attempts, m.delay = c.attempts, c.delay
		success, cost := m.play(t, NewEvidence(), &Pacer{PerTask: c.budget}, 4000)
		t.Logf("%s: %.3f at %.3f of the budget", name, success, cost/c.budget)
		if cost > 1.03*c.budget || success < c.best-0.03 {
			t.Errorf("%s: %.3f at a cost of %.2f", name, success, cost)
		}
	}
}

func TestAPacerHoldsWhenPricesChange(t *testing.T) {
	for name, before := range map[string]float64{"all was within the budget": 0.1, "prices double": 0.5, "prices halve": 1.5} {
		m, e, pacer := newMarket(), NewEvidence(), &Pacer{PerTask: 12}
		for agent := range m.costs {
			m.costs[agent] *= before
		}
		m.play(t, e, pacer, 3000)
		success, cost := newMarket().play(t, e, pacer, 4000)
		t.Logf("%s: %.3f at %.3f of the budget", name, success, cost/12)
		if cost > 1.03*12 || success < 0.82 {
			t.Errorf("%s: %.3f at a cost of %.2f", name, success, cost)
		}
	}
}

func TestABudgetThatCannotBeMetBuysTheCheapest(t *testing.T) {
	if _, cost := newMarket().play(t, NewEvidence(), &Pacer{PerTask: 0.5}, 2000); cost > 1.05 {
		t.Errorf("a task costs %.2f", cost)
	}
}

func TestAPacerAlwaysGivesAValueAndSurvivesStorage(t *testing.T) {
	pacer := Pacer{PerTask: 0.01}
	for _, cost := range []float64{0, math.MaxFloat64, 0.01, 0} {
		for range 20_000 {
			pacer.Spend(Expense{Cost: cost})
		}
		var restored Pacer
		data, err := json.Marshal(pacer)
		if err != nil || json.Unmarshal(data, &restored) != nil || restored != pacer {
			t.Fatalf("%+v came back as %+v: %v", pacer, restored, err)
		}
		if value := pacer.SuccessValue(); !(value > 0) || math.IsInf(value, 0) {
			t.Errorf("after costs of %v the value is %v", cost, value)
		}
	}
	var none Pacer
	if none.Spend(Expense{Cost: 5}); none != (Pacer{}) || none.SuccessValue() != 0 {
		t.Errorf("without a budget: %+v", none)
	}
}
