package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"cadmas/internal/state/event"
)

// A sidecar that has run alone may hold things that erase whatever came before
// them: a checkpoint, and an operator's commands. They were meant for its own
// log, so before it shares that, each such namespace needs
// KeepCheckpoint or DropCheckpoint.

// Resets returns, by namespace, the time before which sharing the log could
// erase the fleet's events, in Unix nanoseconds.
func (r Replica) Resets() (map[string]int64, error) {
	all := r.Checkpoints()
	for ns := range r.l.allNamespaces() {
		commands, err := r.l.erasingCommands(ns)
		if err != nil {
			return nil, err
		}
		if imported := r.ImportedAt(ns.name); imported != 0 {
			all[ns.name] = max(all[ns.name], imported)
		}
		for _, e := range commands {
			all[ns.name] = max(all[ns.name], e.Time)
		}
	}
	return all, nil
}

// EventTimes visits the namespace and time of each event in lines from the fleet's stream.
func EventTimes(lines []byte, visit func(namespace string, time int64)) {
	for line := range bytes.Lines(lines) {
		var e event.Event
		if json.Unmarshal(line, &e) == nil {
			visit(e.Namespace, e.Time)
		}
	}
}

// erasingCommands leaves out those in the outbox, which were given to the fleet.
func (l *Ledger) erasingCommands(ns *namespace) (commands []event.Event, err error) {
	err = l.scan(ns.name, "", endOfTime, func(e event.Event) error {
		if e.Reset == nil && e.Deletion == nil && e.Removed == "" && (e.Retraction == nil || e.Retraction.Agent == "") {
			return nil
		}
		unsent, err := l.kv.Get(newKey(e))
		if unsent == nil {
			commands = append(commands, e)
		}
		return err
	})
	return commands, err
}

// erases reports whether a command undoes an event.
func erases(command, e event.Event) bool {
	r := referenceTo(e)
	if e.Hindsight != nil {
		r = r.revising(e.Hindsight)
	} else if e.Outcome == nil {
		return e.Registered != nil && event.Removal(e.Registered.Name) == command.Removed && e.Time < command.Time
	}
	if by := command.Retraction; by != nil {
		return by.Agent == r.Agent && r.Arrived < command.Recorded && by.Covers(r.Time, r.Source)
	}
	return command.Reset != nil && r.Time < command.Time && (command.Reset.Agent == "" || command.Reset.Agent == r.Agent)
}

// KeepCheckpoint prepares a namespace of which the fleet has nothing that it would erase.
// Its checkpoint can then be shared.
func (r Replica) KeepCheckpoint(ctx context.Context, name string) error {
	return r.l.forgetCommands(ctx, name, false)
}

// DropCheckpoint prepares a namespace that the fleet knows. It drops the checkpoint, and
// the commands together with the events that they undid. The other events stay.
func (r Replica) DropCheckpoint(ctx context.Context, name string) error {
	return r.l.forgetCommands(ctx, name, true)
}

// forgetCommands carries out imports and deletions, and with all the other
// erasing commands too, by deleting what they undid and then themselves. If it
// is cut short, it can be repeated.
func (l *Ledger) forgetCommands(ctx context.Context, name string, all bool) error {
	l.upkeepLock.Lock()
	defer l.upkeepLock.Unlock()
	ns := l.namespace(name)
	if err := l.expire(ctx, ns); err != nil {
		return err
	}
	commands, err := l.erasingCommands(ns)
	if err != nil {
		return err
	}
	commands = slices.DeleteFunc(commands, func(e event.Event) bool { return !all && e.Deletion == nil })
	var checkpoint *savedState
	if old := ns.checkpoint; old != nil && !all {
		checkpoint = &savedState{ID: old.ID, Chunks: old.Chunks, Before: old.Before, Rules: old.Rules}
	}
	// Events in the checkpoint are kept only for their ids, and must go with it.
	dropBefore := ns.checkpointed() - checkpoint.before()
	err = l.deleteWithExclusions(ctx, ns, func(e event.Event) bool {
		return e.Time < dropBefore || slices.ContainsFunc(commands, func(c event.Event) bool { return c.Position() == e.Position() || erases(c, e) })
	})
	if err != nil {
		return err
	}
	if err := l.replaceCheckpoint(name, checkpoint); err != nil {
		return err
	}
	l.withWriteLock(func() { err = l.load(name) })
	return err
}

// deleteWithExclusions deletes the events that match, and the exclusions that
// name them. The caller holds the upkeep lock, and loads the namespace afterwards.
func (l *Ledger) deleteWithExclusions(ctx context.Context, ns *namespace, match func(event.Event) bool) (err error) {
	matched := map[event.Position]bool{}
	err = l.scan(ns.name, "", endOfTime, func(e event.Event) error {
		// An unsent event was acknowledged for the fleet, after every such command.
		unsent, err := l.kv.Get(newKey(e))
		matched[e.Position()] = unsent == nil && match(e)
		return err
	})
	if err != nil {
		return err
	}
	var all []exclusion
	l.withWriteLock(func() { all = slices.Clone(ns.exclusions.all) })
	named := slices.DeleteFunc(all, func(x exclusion) bool { return !matched[x.position()] && !matched[x.Winner.position()] })
	if err := l.deleteExclusions(ns.name, named); err != nil {
		return err
	}
	return l.deleteEvents(ctx, ns, endOfTime, func(e event.Event) bool { return matched[e.Position()] })
}

// ImportedAt returns the time of the import that a namespace's checkpoint began
// as, or 0. Shared as it is, the checkpoint discards all that the fleet had recorded by then.
func (r Replica) ImportedAt(name string) int64 {
	ns := r.l.namespace(name)
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	return ns.checkpoint.since()
}
