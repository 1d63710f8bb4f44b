package core

import (
	"cmp"
	"math"
	"time"
)

// Lift is how the routed group compares with the control group. The chance that
// any of its intervals ever misses the truth is about 5% at most, however often
// one looks. A figure that the data cannot yet give is nil.
type Lift struct {
	// Since and Until are the times of the first and the last decision.
	Since, Until    time.Time
	Routed, Control GroupFigures

	Success, Cost, Tokens, LatencyMS, WrongTurns *Interval
	// HumanSuccess counts only people's verdicts, so that no judge can drown them out.
	HumanSuccess *Interval
	// Net is success less cost over the value of a success, if both are known.
	Net *Interval

	// Conclusion rests on Net, or on Success without it.
	Conclusion Conclusion
	// Harm is set with LiftWorse. It is the difference in net value, or
	// in success, that shows it, and HarmByHumans says whether people's verdicts did.
	Harm         *Interval
	HarmByHumans bool
	// SessionsNeeded is about how many more would settle LiftUndecided, if the
	// difference and the share stay as they are.
	SessionsNeeded int
	// UnevenReporting says that one group's sessions are surely scored more often
	// than the other's, so that the scored ones may not be alike.
	UnevenReporting bool
}

// GroupFigures are one group's means for a job, in which each session counts once.
type GroupFigures struct {
	// Sessions counts all that are known, and Scored those with a score.
	Sessions, Scored int

	Success, Cost, Tokens, LatencyMS, WrongTurns, HumanSuccess *float64
}

// Conclusion is what an experiment shows so far.
type Conclusion string

// The conclusions about the routed group.
const (
	LiftBetter Conclusion = "better"
	// LiftWorse is the guard's test.
	LiftWorse Conclusion = "worse"
	// LiftNegligible means that the difference is surely within LiftMargin.
	LiftNegligible Conclusion = "no_difference"
	LiftUndecided  Conclusion = "undecided"
)

// LiftMargin is the smallest difference in success or net value that matters.
const LiftMargin = 0.02

// Lift compares the groups. successValue is what a success is worth in money,
// and 0 leaves cost out of the conclusion.
func (e *Experiment) Lift(successValue float64) Lift {
	s := &e.state
	plain := func(m metric) *contrast { return s.contrast(metricTerm{m, 1}) }
	net := func(m metric) *contrast {
		if successValue <= 0 {
			return nil
		}
		return s.contrast(metricTerm{m, 1}, metricTerm{metricCost, -1 / successValue})
	}
	success, netSuccess, human := plain(metricSuccess), net(metricSuccess), plain(metricHumanSuccess)
	lift := Lift{
		Since: s.Since, Until: s.Until,
		Routed: s.Routed.figures(), Control: s.Control.figures(),
		Success: success.interval(), HumanSuccess: human.interval(), Net: netSuccess.interval(),
		Cost: plain(metricCost).interval(), Tokens: plain(metricTokens).interval(), LatencyMS: plain(metricLatency).interval(),
		WrongTurns: plain(metricWrongTurns).interval(), UnevenReporting: s.unevenReporting(),
	}
	value := cmp.Or(netSuccess, success)
	switch all, byHumans := value.interval(), cmp.Or(net(metricHumanSuccess), human).interval(); {
	case byHumans != nil && byHumans.High < 0:
		lift.Conclusion, lift.Harm, lift.HarmByHumans = LiftWorse, byHumans, true
	case all != nil && all.High < 0:
		lift.Conclusion, lift.Harm = LiftWorse, all
	case all != nil && all.Low > 0:
		lift.Conclusion = LiftBetter
	case all != nil && all.Low > -LiftMargin && all.High < LiftMargin:
		lift.Conclusion = LiftNegligible
	default:
		lift.Conclusion, lift.SessionsNeeded = LiftUndecided, lift.sessionsNeeded(value, cmp.Or(s.Share, 0.5))
	}
	return lift
}

func (g *groupSums) figures() GroupFigures {
	mean := func(m metric) *float64 {
		if g[m].Sessions == 0 {
			return nil
		}
		return new(max(g[m].total().mean(), 0)) // rounding can leave a replaced score below 0
	}
	return GroupFigures{
		Sessions: g[metricBegan].Sessions, Scored: g[metricSuccess].Sessions,
		Success: mean(metricSuccess), HumanSuccess: mean(metricHumanSuccess),
		Cost: mean(metricCost), Tokens: mean(metricTokens), LatencyMS: mean(metricLatency), WrongTurns: mean(metricWrongTurns),
	}
}

// sessionsNeeded finds when the interval would leave out zero or fit within the
// margin. Before there is one, it assumes coin tosses that differ by ten points.
func (l *Lift) sessionsNeeded(c *contrast, share float64) int {
	scored := float64(l.Routed.Scored + l.Control.Scored)
	informationPerScore := share * (1 - share)
	if c == nil {
		information := max(min(scored*informationPerScore, minGroupSessions), 1)
		c = &contrast{difference: 0.1, variance: 0.25 / information, information: information}
	}
	target := max(math.Abs(c.difference), LiftMargin-math.Abs(c.difference))
	enough := c.information * 1.05
	for c.radiusAt(enough, max(c.unseenLow, c.unseenHigh)) > target && enough < math.MaxInt32 {
		enough *= 1.05
	}
	sessionsPerScore := (float64(l.Routed.Sessions+l.Control.Sessions) + 1) / (scored + 1)
	if scored == 0 {
		sessionsPerScore = 1 // nothing says how often they report
	}
	needed := min((enough-c.information)/informationPerScore*sessionsPerScore, 1e9)
	step := math.Pow(10, max(math.Floor(math.Log10(needed))-1, 1)) // two digits at most
	return int(math.Ceil(needed/step) * step)
}

// unevenReporting compares the parts of the groups' sessions that have a score.
func (s *experimentState) unevenReporting() bool {
	routed, control := &s.Routed[metricBegan], &s.Control[metricBegan]
	if min(routed.Sessions, control.Sessions) < minGroupSessions {
		return false
	}
	rate1 := min(s.Routed[metricSuccess].total().Weight/routed.total().Weight, 1)
	rate0 := min(s.Control[metricSuccess].total().Weight/control.total().Weight, 1)
	n1, n0 := routed.effectiveSessions(), control.effectiveSessions()
	c := contrast{difference: rate1 - rate0, information: n1 * n0 / (n1 + n0)}
	c.variance = max(rate1*(1-rate1), rate0*(1-rate0))/c.information + 1/(n1*n1) + 1/(n0*n0)
	return math.Abs(c.difference) > c.radiusAt(c.information, 0)
}
