package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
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
// every table that the manifest does not list.
//
// It reads each table's index, and the blocks of the newest within the budget.
func checkTables(opts badger.Options) (whole bool, err error) {
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		if len(filesIn(opts.Dir, ".sst")) > 0 {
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
	budget, listedVersion := checkBudget, uint64(0)
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(manifest.Tables))) {
		path := table.NewFilename(id, opts.Dir)
		version, err := checkTable(path, table.Options{BlockSize: opts.BlockSize, Compression: manifest.Tables[id].Compression}, &budget)
		if errors.Is(err, os.ErrPermission) {
			return false, err
		} else if err != nil {
			return false, &damage{opts.Dir, fmt.Errorf("%s is missing, cut short or altered", filepath.Base(path))}
		}
		listedVersion = max(listedVersion, version)
	}
	if opts.SyncWrites {
		err = checkUnlisted(opts, manifest, listedVersion)
	}
	return budget >= 0, err
}

// checkUnlisted notices a manifest that has lost its end. A crash can leave
// unlisted tables too, but what those hold is also in the listed tables or in a
// write-ahead log.
func checkUnlisted(opts badger.Options, manifest badger.Manifest, listedVersion uint64) error {
	for _, file := range filesIn(opts.Dir, ".sst") {
		id, _ := table.ParseFileID(file.Name())
		if _, listed := manifest.Tables[id]; listed {
			continue
		}
		version, err := checkTable(filepath.Join(opts.Dir, file.Name()), table.Options{BlockSize: opts.BlockSize}, new(0))
		if err != nil || version <= listedVersion {
			continue // it was half written, or took part in a compaction
		}
		if logged, err := inWriteAheadLog(opts.Dir, version); err != nil {
			return err
		} else if !logged {
			return &damage{opts.Dir, fmt.Errorf("its MANIFEST is cut short, and no longer lists %s", file.Name())}
		}
	}
	return nil
}

// inWriteAheadLog looks for a synced commit by the key that each one sets.
func inWriteAheadLog(dir string, version uint64) (bool, error) {
	for _, file := range filesIn(dir, ".mem") {
		log, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil || bytes.Contains(log, y.KeyWithTs([]byte(headKey), version)) {
			return err == nil, err
		}
	}
	return false, nil
}

// checkTable returns the version of a table's last commit. It reads the blocks
// only if they fit in the budget, from which it takes their size.
func checkTable(path string, opts table.Options, budget *int) (version uint64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	data, err := z.Mmap(file, false, info.Size())
	if err != nil {
		return 0, err
	}
	defer z.Munmap(data) //nolint:errcheck // it was only read
	*budget -= len(data)
	opts.ChkMode = options.OnBlockRead
	err = unlessPanic(func() error {
		t, err := table.OpenInMemoryTable(data, 0, &opts)
		if err != nil {
			return err
		}
		if version = t.MaxVersion(); *budget < 0 {
			return nil
		}
		return t.VerifyChecksum()
	})
	return version, err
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

// verify reads every table. After damage is found nothing more is written, so
// that it cannot spread.
func (d *database) verify() error {
	if unlessPanic(d.db.VerifyChecksum) == nil {
		return nil
	}
	found := &damage{d.dir, errors.New("a table does not match its checksums")}
	d.damaged.Store(found)
	return found
}

// checkValue notices a value whose log failed its checksum. Badger gives that
// as empty, with no error.
func (d *database) checkValue(item *badger.Item, value []byte) error {
	if len(value) == 0 && item.ValueSize() > 0 {
		return &damage{d.dir, fmt.Errorf("the value of %q is lost", item.Key())}
	}
	return nil
}
