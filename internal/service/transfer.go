package service

import (
	"context"
	"io"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/spelling"
)

// Export writes what one namespace has learned or, if none is named, what all
// have. If it returns a problem, it has written nothing.
func (s *Service) Export(ctx context.Context, w io.Writer, namespace string) error {
	if namespace == "" {
		return s.ledger.Export(ctx, w, s.ledger.Namespaces())
	}
	if err := s.checkStored(namespace); err != nil {
		return err
	}
	return s.ledger.Export(ctx, w, []string{namespace})
}

// Import takes in an export, whole or not at all. It returns once that is synced to disk.
func (s *Service) Import(_ context.Context, r io.Reader, q contract.ImportQuery) (contract.Imported, error) {
	if err := s.peers.checkImport(); err != nil {
		return contract.Imported{}, err
	}
	return s.ledger.Import(r, q)
}

// checkStored keeps a misspelt namespace from passing for an empty one.
func (s *Service) checkStored(namespace string) error {
	known := s.ledger.Namespaces()
	if slices.Contains(known, namespace) {
		return nil
	}
	return contract.NamespaceNotFound.Errorf("namespace %q has no agents and no outcomes; %s", namespace, spelling.Hint(namespace, known, "check its name"))
}
