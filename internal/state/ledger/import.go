package ledger

import (
	"cmp"
	"io"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

// Import makes each state in an export the checkpoint of its namespace, all or
// none. The events that a namespace had lie before that checkpoint, so they no
// longer count and Run deletes them.
func (l *Ledger) Import(in io.Reader, q contract.ImportQuery) (contract.Imported, error) {
	all, err := readExport(in, l.opts.Rules)
	if err != nil {
		return contract.Imported{}, err
	}
	if q.Namespace != "" {
		if len(all) != 1 {
			return contract.Imported{}, contract.InvalidField.Errorf(
				"namespace gives a new name to the one namespace of a file, and this one has %d; leave it out, or export only one", len(all))
		}
		all[0].name = q.Namespace
	}
	imported := contract.Imported{Namespaces: []contract.ImportedNamespace{}}
	for _, e := range all {
		e.state.Localize(e.name, l.Now(), wideLead)
		imported.Namespaces = append(imported.Namespaces, contract.ImportedNamespace{
			Name: e.name, Agents: len(e.state.Registered()), Cells: e.state.Evidence("").Len(),
		})
	}
	if err := l.store(all, q.Replace); err != nil {
		return contract.Imported{}, err
	}
	return imported, nil
}

func (l *Ledger) store(all []exported, replace bool) (err error) {
	l.upkeep.Lock() // or it would sweep the chunks away before they count
	defer l.upkeep.Unlock()
	if l.withTurn(func() { err = l.admitImport(all, replace) }); err != nil {
		return err
	}
	images := make([]*image, len(all))
	for i, e := range all {
		// Whoever pulled the brake in order to import does not want it released.
		l.View(e.name, func(s *fold.State) {
			e.state.Control(s.Brake)
		})
		if images[i], err = l.writeChunks(e.name, e.state, 0); err != nil {
			err = importNotStored(err)
			break
		}
	}
	l.withTurn(func() {
		if err = cmp.Or(err, l.admitImport(all, replace)); err == nil {
			err = l.switchTo(all, images)
		}
	})
	for _, e := range all {
		var keep []*image
		if ns := l.namespace(e.name); ns != nil {
			l.withTurn(func() { keep = []*image{ns.checkpoint, ns.snapshot} })
		}
		_ = l.sweepChunks(e.name, keep...) // the next image that is saved sweeps again
	}
	return err
}

func importNotStored(err error) error {
	return contract.StorageUnavailable.Errorf("nothing was imported, so try again later: %v", err)
}

// admitImport needs the turn.
func (l *Ledger) admitImport(all []exported, replace bool) error {
	namespaces, cells := len(l.namespaces), l.Cells()
	for _, e := range all {
		cells += e.state.Cells()
		ns := l.namespaces[e.name]
		if ns == nil {
			namespaces++
			continue
		}
		if cells -= ns.state.Cells(); !replace && len(ns.state.Registered())+len(ns.state.Seen) > 0 {
			return contract.NamespaceInUse.Errorf("namespace %q has agents or outcomes already; import with replace to discard them, or into another namespace", e.name)
		}
	}
	if namespaces > contract.MaxNamespaces || cells > contract.MaxCells {
		return contract.LimitExceeded.Errorf("the import would make %d namespaces and %d cells, and the limits are %d and %d; import fewer namespaces",
			namespaces, cells, contract.MaxNamespaces, contract.MaxCells)
	}
	return nil
}

// switchTo makes stored images count, in one commit. It needs the turn.
func (l *Ledger) switchTo(all []exported, images []*image) error {
	b := newBatch()
	for i, e := range all {
		l.clock.Time = max(l.Now().UnixNano(), l.clock.Time+1, l.floor(l.namespaces[e.name]))
		images[i].Before = l.clock.Time
		b.set(namespacePrefix+e.name, []byte{})
		b.put(imageKey(e.name, checkpointKind), images[i])
		b.set(imageKey(e.name, snapshotKind), nil)
	}
	b.put(clockKey, l.clock)
	if err := b.write(l.kv); err != nil {
		return importNotStored(err)
	}
	for i, e := range all {
		l.replaceState(e, images[i])
	}
	return nil
}

func (l *Ledger) replaceState(e exported, checkpoint *image) {
	ns := l.ensure(e.name)
	l.cells.Add(int64(e.state.Cells() - ns.state.Cells()))
	ns.mu.Lock()
	ns.state = e.state
	ns.mu.Unlock()
	ns.checkpoint, ns.snapshot, ns.floor = checkpoint, nil, checkpoint.Before
	ns.unsaved, ns.checkpointDue = 0, time.Time{}
}
