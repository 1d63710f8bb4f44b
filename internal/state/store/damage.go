package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// checkBudget is how many bytes of tables a start may read whole.
const checkBudget = 8 << 20

// damage is a fault in a database's files.
type damage struct {
	dir   string
	cause error
}

func (d *damage) Error() string {
	return fmt.Sprintf("the store in %s is damaged: %v; restore the data folder from a backup, or start with an empty one and import an export", d.dir, d.cause)
}

// checkTables runs before Badger opens a folder. Badger panics in a goroutine of
// its own on a torn table, ends a scan in silence at a bad block, and deletes
// every table if the manifest is gone.
//
// It reads each table's index, and the blocks of the newest within the budget.
func checkTables(opts badger.Options) (whole bool, err error) {
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		entries, _ := os.ReadDir(opts.Dir) // a new store has no folder
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".sst" }) {
			return false, &damage{opts.Dir, errors.New("its MANIFEST is missing")}
		}
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	if err != nil {
		return false, &damage{opts.Dir, fmt.Errorf("its MANIFEST cannot be read (%.60s)", err.Error())}
	}
	budget := checkBudget
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(manifest.Tables))) {
		path := table.NewFilename(id, opts.Dir)
		err := checkTable(path, table.Options{BlockSize: opts.BlockSize, Compression: manifest.Tables[id].Compression}, &budget)
		if errors.Is(err, os.ErrPermission) {
			return false, err
		} else if err != nil {
			return false, &damage{opts.Dir, fmt.Errorf("%s is missing, cut short or altered", filepath.Base(path))}
		}
	}
	return budget >= 0, nil
}

func checkTable(path string, opts table.Options, budget *int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	data, err := z.Mmap(file, false, info.Size())
	if err != nil {
		return err
	}
	defer z.Munmap(data) //nolint:errcheck // it was only read
	*budget -= len(data)
	opts.ChkMode = options.OnBlockRead
	return unlessPanic(func() error {
		t, err := table.OpenInMemoryTable(data, 0, &opts)
		if err != nil || *budget < 0 {
			return err
		}
		return t.VerifyChecksum()
	})
}

// unlessPanic is for Badger's own checks, which panic on some of what they find.
func unlessPanic(check func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a table is unreadable")
		}
	}()
	return check()
}

// checkRest reads what checkTables left out. After damage is found nothing more
// is written, so that it cannot spread.
func (d *database) checkRest() error {
	if d.checked || unlessPanic(d.db.VerifyChecksum) == nil {
		return nil
	}
	found := &damage{d.db.Opts().Dir, errors.New("a table does not match its checksums")}
	d.damaged.Store(found)
	return found
}

// checkValue notices a value whose log failed its checksum. Badger gives that
// as empty, with no error.
func (d *database) checkValue(item *badger.Item, value []byte) error {
	if len(value) == 0 && item.ValueSize() > 0 {
		return &damage{d.db.Opts().Dir, fmt.Errorf("the value of %q is lost", item.Key())}
	}
	return nil
}
