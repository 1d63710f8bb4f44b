package contract

import "strings"

// TaughtPrefix starts the id of an outcome that is a row of a log. The sidecar
// remembers such a row past the retention, until a reset, and refuses one that
// it would not learn.
const TaughtPrefix = "teach-"

// MaxTaught is how many rows of logs a namespace remembers.
const MaxTaught = 1_000_000

// IsTaught reports whether the outcome is a row of a log.
func (o Outcome) IsTaught() bool { return o.Task != nil && strings.HasPrefix(o.ID, TaughtPrefix) }
