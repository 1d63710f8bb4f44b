package explain

import (
	"cmp"
	"fmt"
	"time"

	"cadmas/core"
)

// Lift gives the conclusion of a comparison that is under way, in one sentence.
func Lift(l core.Lift) string {
	switch {
	case l.Conclusion != core.LiftUndecided:
		return conclusion(l, "is")
	case l.Routed.Scored+l.Control.Scored == 0:
		return fmt.Sprintf("It is too early to tell, as no session has a score; report how about %d sessions went.", l.SessionsNeeded)
	}
	return fmt.Sprintf("It is too early to tell; about %d more sessions are needed.", l.SessionsNeeded)
}

// EndedLift dates a comparison that has no control group any more, and says what it showed.
func EndedLift(l core.Lift) string {
	text := fmt.Sprintf("The comparison ran from %s to %s, and has ended. ", l.Since.Format(time.DateOnly), l.Until.Format(time.DateOnly))
	if l.Conclusion == core.LiftUndecided {
		return text + "It was too short to tell."
	}
	return text + conclusion(l, "was")
}

// Guard says why routing was stopped, and how to resume it.
func Guard(l core.Lift) string {
	return conclusion(l, "was") + " Once the cause is mended, `sidecar rollout --mode live` resumes routing with a fresh comparison."
}

func conclusion(l core.Lift, is string) string {
	measure := "success"
	if l.Net != nil {
		measure += ", net of cost"
	}
	if l.HarmByHumans {
		measure += ", as people rated it"
	}
	if l.Conclusion == core.LiftNegligible {
		return fmt.Sprintf("The difference %s too small to matter: within %.0f points of %s.", is, 100*core.LiftMargin, measure)
	}
	i := cmp.Or(l.Harm, l.Net, l.Success)
	points, least, most := 100*i.Difference, 100*i.Low, 100*i.High
	if l.Conclusion == core.LiftWorse {
		points, least, most = -points, -most, -least
	}
	if most > 100 { // a difference in cost can be worth more than a success
		return fmt.Sprintf("Routing %s %s, by at least %.1f points of %s.", is, l.Conclusion, min(least, 100), measure)
	}
	return fmt.Sprintf("Routing %s %s, by %.1f points of %s (between %.1f and %.1f).", is, l.Conclusion, points, measure, least, most)
}
