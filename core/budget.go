package core

import (
	"cmp"
	"math"
)

// Amounts in this file are in budgets: multiples of what one task may cost.
const (
	// firstValue is the success value with which a pacer starts.
	firstValue = 20.0
	// leastValue and mostValue bound it: from where only cost counts to where it hardly does.
	leastValue, mostValue = 0.5, 1e5
	// pacerMemory is about how many of the latest tasks set the level.
	pacerMemory = 50.0
	// debtGain is how far each budget of debt lowers the logarithm of the success value.
	debtGain = 0.003
	// mostCredit and mostDebt keep a long time in which the budget was more than
	// enough, or could not be met, from deciding what is spent afterwards.
	mostCredit, mostDebt = 100.0, 1000.0
	// spendingPeriod is how many tasks make a period. Spending is that of the last
	// whole period and the one under way.
	spendingPeriod = 1000
	// budgetTolerance is how far spending swings about a budget that is kept.
	budgetTolerance = 0.05
)

// Pacer finds the success value at which tasks cost a budget on average, and so
// buys the most success that the budget can. That value is the reciprocal of the
// budget's Lagrange multiplier.
//
// Each cost says that the value under which it was incurred was too high or too
// low. The pacer averages the values so corrected, and not the corrections, so it
// does not overshoot when costs are reported late. It also repays what has been
// overspent.
//
// A Pacer is the fold of a sequence of costs, and is stored as JSON. The zero
// value has no budget.
type Pacer struct {
	// PerTask is the budget, in money.
	PerTask float64 `json:"per_task"`
	// Debt is what has been spent beyond the budget, in budgets. It is negative for a saving.
	Debt float64 `json:"debt"`
	// Level is the logarithm of the success value at no debt, relative to the first.
	Level float64 `json:"level"`

	Last    period `json:"last,omitzero"`
	Current period `json:"current,omitzero"`
}

type period struct {
	Tasks int     `json:"tasks"`
	Spent float64 `json:"spent"`
}

// Expense is the cost of one attempt.
type Expense struct {
	Cost float64
	// Retry says that an earlier attempt at the task has been counted.
	Retry bool
	// SuccessValue is what the pacer gave the attempt's decision, or zero if that had another or none.
	SuccessValue float64
}

// Spend counts an expense.
func (p *Pacer) Spend(x Expense) {
	if p.PerTask <= 0 {
		return
	}
	excess := min(x.Cost/p.PerTask, mostDebt)
	if !x.Retry {
		used := math.Log(cmp.Or(x.SuccessValue, p.SuccessValue())) - math.Log(p.PerTask*firstValue)
		p.Level += (used - p.Level) / pacerMemory
		excess--
		if p.Current.Tasks == spendingPeriod {
			p.Last, p.Current = p.Current, period{}
		}
		p.Current.Tasks++
	}
	p.Current.Spent += min(x.Cost, largestFigure)
	p.Level = min(max(p.Level-excess/pacerMemory, math.Log(leastValue/firstValue)), math.Log(mostValue/firstValue))
	p.Debt = min(max(p.Debt+excess, -mostCredit), mostDebt)
}

// Spending returns the mean cost of the latest tasks, their number, and whether they kept the budget.
func (p Pacer) Spending() (perTask float64, tasks int, kept bool) {
	tasks = p.Last.Tasks + p.Current.Tasks
	perTask = (p.Last.Spent + p.Current.Spent) / float64(max(tasks, 1))
	return perTask, tasks, perTask <= p.PerTask*(1+budgetTolerance)
}

// SuccessValue returns the [Handoff.SuccessValue] that keeps to the budget, or zero if there is none.
func (p Pacer) SuccessValue() float64 {
	return p.PerTask * firstValue * math.Exp(p.Level-debtGain*p.Debt)
}
