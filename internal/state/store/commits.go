package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

// headKey is set in every synced commit, so that the last commit's version
// outlives any compaction.
const headKey = internalPrefix + "head"

// commitCounter counts a database's commits in a file outside it. Badger takes a
// damaged write-ahead log for a crash and drops the rest of it in silence; the
// count tells the two apart. It is written after each sync and is never synced
// itself, so it can only be too low.
type commitCounter struct{ file *os.File }

func openCommitCounter(path string, db *badger.DB) (*commitCounter, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	text, _ := io.ReadAll(file) // an unreadable count claims nothing
	made, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	if found := db.MaxVersion(); err == nil && found < made {
		file.Close()
		return nil, fmt.Errorf("%w; or delete %s to go on with what is left",
			&damage{db.Opts().Dir, fmt.Errorf("it has lost the last %d of its %d commits", made-found, made)}, path)
	}
	c := &commitCounter{file}
	c.note(db)
	return c, nil
}

// reset readies the count for a copy of the database, which starts its own. c may be nil.
func (c *commitCounter) reset() error {
	if c == nil {
		return nil
	}
	return errors.Join(c.file.Truncate(0), c.file.Sync())
}

// note does nothing if c is nil.
func (c *commitCounter) note(db *badger.DB) {
	if c == nil {
		return
	}
	txn := db.NewTransaction(false)
	defer txn.Discard()
	_, _ = c.file.WriteAt(fmt.Appendf(nil, "%020d\n", txn.ReadTs()), 0) // the commit stands without it
}
