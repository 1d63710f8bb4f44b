package fleet

import (
	"fmt"
	"maps"

	"cadmas/internal/state/ledger"
)

// protectFleet sees to it that a sidecar which has run alone erases nothing that
// the fleet knows when it shares its log, unless its operator has asked for that.
func (x *exchange) protectFleet(shared sharedCheckpoints) error {
	erasures, err := x.member.Resets()
	if err != nil {
		return err
	}
	own := x.member.Checkpoints()
	for name := range erasures {
		if x.Replace && x.member.ImportedAt(name) != 0 && own[name] >= shared.before(name) {
			x.Log.Warn("this sidecar's import replaces what the fleet had learned by then", "namespace", name)
			delete(erasures, name)
		}
	}
	harmless := maps.Clone(erasures)
	maps.DeleteFunc(harmless, func(name string, _ int64) bool { return shared[name] != nil })
	if err := x.dropThoseWithEarlierEvents(harmless); err != nil {
		return fmt.Errorf("compare the log with the fleet's: %w", err)
	}
	for name := range erasures {
		prepare := x.member.KeepCheckpoint
		if _, is := harmless[name]; !is {
			prepare = x.member.DropCheckpoint
			x.Log.Warn("the fleet already knows this namespace, so the sidecar drops its own checkpoint or import and the resets that it made alone; "+
				"to replace what the fleet knows, import again and start with --fleet-replace", "namespace", name)
		}
		if err := prepare(x.ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// dropThoseWithEarlierEvents deletes from a map of namespaces to times each one
// of which the stream has an event before that time.
func (x *exchange) dropThoseWithEarlierEvents(times map[string]int64) error {
	if len(times) == 0 {
		return nil
	}
	return readAll(x.ctx, x.stream, "", func(d delivery) error {
		lines, err := x.eventsIn(d)
		ledger.EventTimes(lines, func(name string, time int64) {
			if time < times[name] {
				delete(times, name)
			}
		})
		if len(times) == 0 {
			return errDone
		}
		return err
	})
}
