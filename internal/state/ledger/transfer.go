package ledger

import (
	"context"
	"io"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/export"
	"cadmas/internal/state/fold"
)

// Export writes the states of namespaces as an export. Each holds every event
// that was acknowledged before the call. No handoff or outcome waits for it.
func (l *Ledger) Export(ctx context.Context, out io.Writer, namespaces []string) error {
	w := export.NewWriter(out, l.opts.Now())
	for _, name := range namespaces {
		state, err := l.copyState(ctx, name)
		if err != nil {
			return err
		}
		if err := w.Write(export.Namespace{Name: name, State: state}); err != nil {
			return err
		}
	}
	return w.Close()
}

// copyState folds a namespace anew.
func (l *Ledger) copyState(ctx context.Context, name string) (*fold.State, error) {
	l.upkeepLock.Lock()
	defer l.upkeepLock.Unlock()
	ns := l.namespace(name)
	if ns == nil {
		return l.empty, nil
	}
	var job *foldJob
	l.withWriteLock(func() { job = ns.newFoldJob(l.latestSaved(ns), endOfTime) })
	state, _, err := l.fold(ctx, job)
	return state, err
}

// Import makes each state in an export the checkpoint of its namespace, all or
// none. The events that a namespace had are discarded at once, with their ids.
func (l *Ledger) Import(in io.Reader, q contract.ImportQuery) (contract.Imported, error) {
	all, err := export.Read(in, l.opts.Rules)
	if err != nil {
		return contract.Imported{}, err
	}
	if q.Namespace != "" {
		if len(all) != 1 {
			return contract.Imported{}, contract.InvalidField.Errorf(
				"namespace gives a new name to the one namespace of a file, and this one has %d; leave it out, or export only one", len(all))
		}
		all[0].Name = q.Namespace
	}
	imported := contract.Imported{Namespaces: []contract.ImportedNamespace{}}
	for _, n := range all {
		n.State.Localize(n.Name, l.Now(), maxClockSkew)
		imported.Namespaces = append(imported.Namespaces, contract.ImportedNamespace{
			Name: n.Name, Agents: len(n.State.Registered()), Cells: n.State.Evidence("").Len(),
		})
	}
	if err := l.importStates(all, q.Replace); err != nil {
		return contract.Imported{}, err
	}
	return imported, nil
}

func (l *Ledger) importStates(all []export.Namespace, replace bool) (err error) {
	l.upkeepLock.Lock()
	defer l.upkeepLock.Unlock()
	if l.withWriteLock(func() { err = l.admitImport(all, replace) }); err != nil {
		return err
	}
	defer func() {
		for _, n := range all {
			_ = l.sweepChunks(n.Name, true) // the next state that is saved sweeps again
		}
	}()
	headers := make([]*savedState, len(all))
	for i, n := range all {
		// Whoever pulled the brake in order to import does not want it released.
		l.View(n.Name, func(old *fold.State) { n.State.Control(0, old.Brake) })
		n.State.Head = event.JustBefore(0) // an empty Head would mean that the namespace was deleted
		if headers[i], err = l.writeChunks(n.Name, n.State); err != nil {
			return importNotStored(err)
		}
	}
	l.withWriteLock(func() {
		if err = l.admitImport(all, replace); err == nil {
			err = l.commitImport(all, headers)
		}
	})
	return err
}

func importNotStored(err error) error {
	return contract.StorageUnavailable.Errorf("nothing was imported, so try again later: %v", err)
}

// admitImport checks the limits. The caller holds the write lock.
func (l *Ledger) admitImport(all []export.Namespace, replace bool) error {
	added, cells := 0, l.Cells()
	for _, n := range all {
		cells += n.State.Cells()
		ns := l.namespace(n.Name)
		if !ns.exists() {
			added++
			continue
		}
		if cells -= ns.state.Cells(); !replace && len(ns.state.Registered())+len(ns.state.Seen) > 0 {
			return contract.NamespaceInUse.Errorf("namespace %q has agents or outcomes already; import with replace to discard them, or into another namespace", n.Name)
		}
	}
	if !l.hasRoomForNamespaces(added) || cells > contract.MaxCells {
		return contract.LimitExceeded.Errorf("the import would make %d namespaces and %d cells, and the limits are %d and %d; import fewer namespaces",
			len(l.Namespaces())+added, cells, contract.MaxNamespaces, contract.MaxCells)
	}
	return nil
}

// commitImport makes stored states count, in one commit. The caller holds the write lock.
func (l *Ledger) commitImport(all []export.Namespace, headers []*savedState) error {
	b := l.newBatch()
	for i, n := range all {
		now := l.tick(l.namespace(n.Name))
		// The checkpoint ends a little earlier, to leave room for events that must be moved.
		headers[i].Before, headers[i].Since = now-l.movedSpan(), now
		b.stageCheckpoint(n.Name, headers[i])
	}
	b.put(clockKey, l.clock)
	if err := b.write(); err != nil {
		return importNotStored(err)
	}
	for i, n := range all {
		ns := l.ensure(n.Name)
		ns.setCheckpoint(headers[i])
		l.setState(ns, n.State)
		clear(ns.lastReset)
		ns.upkeep.unsaved.Store(0)
		ns.upkeep.expiryDue.Store(0)
	}
	return nil
}
