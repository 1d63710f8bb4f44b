package explain

import (
	"cmp"
	"fmt"

	"cadmas/core"
)

// Lift gives the verdict on the routed group in one sentence.
func Lift(l core.Lift) string {
	measure := "success"
	if l.Net != nil {
		measure = "success, net of cost"
	}
	switch i := cmp.Or(l.Harm, l.Net, l.Success); l.Verdict {
	case core.LiftBetter:
		return fmt.Sprintf("Routing is better, by %.1f points of %s (between %.1f and %.1f).", 100*i.Difference, measure, 100*i.Low, 100*i.High)
	case core.LiftWorse:
		if l.HarmByHumans {
			measure += ", as people rated it"
		}
		return fmt.Sprintf("Routing is worse, by %.1f points of %s (between %.1f and %.1f).", -100*i.Difference, measure, -100*i.High, -100*i.Low)
	case core.LiftNegligible:
		return fmt.Sprintf("Routing makes no difference that matters: it is within %.0f points of %s.", 100*core.LiftMargin, measure)
	}
	if l.Routed.Scored+l.Control.Scored == 0 {
		return fmt.Sprintf("It is too early to tell, as no session has a score; report how about %d sessions went.", l.SessionsNeeded)
	}
	return fmt.Sprintf("It is too early to tell; about %d more sessions are needed.", l.SessionsNeeded)
}
