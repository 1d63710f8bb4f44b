package admin

import (
	"context"
	"io"

	"cadmas/internal/contract"
)

// Export writes what one namespace has learned or, if none is named, what all
// have. If it returns a problem, it has written nothing.
func (ad *Admin) Export(ctx context.Context, w io.Writer, namespace string) error {
	if namespace == "" {
		return ad.ledger.Export(ctx, w, ad.ledger.Namespaces())
	}
	if err := ad.ledger.CheckStored(namespace); err != nil {
		return err
	}
	return ad.ledger.Export(ctx, w, []string{namespace})
}

// Import takes in an export, whole or not at all. It returns once that is synced to disk.
func (ad *Admin) Import(_ context.Context, r io.Reader, q contract.ImportQuery) (contract.Imported, error) {
	if ad.inFleet {
		return contract.Imported{}, contract.InvalidField.Errorf("an import would reach only this sidecar of the fleet; import into one that runs without --fleet, and then start it with --fleet")
	}
	return ad.ledger.Import(r, q)
}
