package audit

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// ErrNoLog means that the home has never held an audit log.
var ErrNoLog = errors.New("there is no audit log yet")

var errDeleted = &Damage{1, databaseFile + " was deleted"}

// Open checks this many of the newest sealed records, or this many bytes of
// them, and every unsealed one.
const (
	OpenCheckRecords = 4096
	OpenCheckBytes   = 8 << 20
)

// inspection is a read-only view of a log whose files belong together.
type inspection struct {
	*reader
	extent
	key        *signingKey
	checkpoint *Checkpoint
}

// inspect opens the log in a home without changing it.
func inspect(dir home.Dir) (*inspection, error) {
	// The checkpoint comes first: a running daemon's database is never behind it.
	checkpoint, checkpointErr := ReadCheckpoint(dir.Join(checkpointFile))
	key, keyErr := readSigningKey(dir)
	in := &inspection{key: key, checkpoint: checkpoint}
	databaseErr := in.openDatabase(dir)

	var err error
	switch {
	case databaseErr != nil && asDamage(databaseErr) == nil:
		err = databaseErr
	case errors.Is(keyErr, fs.ErrNotExist) && in.neverUsed(checkpointErr, databaseErr):
		err = ErrNoLog
	case errors.Is(keyErr, fs.ErrNotExist):
		err = damagef(0, "the signing key, %s, was deleted", keyFile)
	case keyErr != nil:
		err = keyErr
	case databaseErr != nil:
		err = databaseErr
	case errors.Is(checkpointErr, fs.ErrNotExist):
		err = damagef(0, "the signed checkpoint, %s, was deleted", checkpointFile)
	case checkpointErr != nil:
		err = checkpointErr
	case checkpoint.Key != key.public:
		err = damagef(0, "%s was not signed by this home's key", checkpointFile)
	case checkpoint.LogID != in.logID:
		err = damagef(1, "%s was swapped: it holds log %.40s, and the checkpoint is for log %s", databaseFile, in.logID, checkpoint.LogID)
	case in.base.id > checkpoint.Pruned:
		err = missing(checkpoint.Pruned+1, in.base.id)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

// neverUsed recognises a home in which creating the log, which writes the key last, did not finish.
func (in *inspection) neverUsed(checkpointErr, databaseErr error) bool {
	noRecords := errors.Is(databaseErr, errDeleted) || databaseErr == nil && in.head.id == 0
	return noRecords && (errors.Is(checkpointErr, fs.ErrNotExist) || checkpointErr == nil && in.checkpoint.Records == 0)
}

func (in *inspection) openDatabase(dir home.Dir) error {
	info, err := os.Stat(dir.Join(databaseFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errDeleted
	case err != nil:
		return err
	case info.Size() == 0: // SQLite would delete the WAL of an empty file
		return damagef(1, "%s was emptied", databaseFile)
	}
	options := forInspecting
	if _, err := os.Stat(dir.Join(walFile)); errors.Is(err, fs.ErrNotExist) {
		options += "&immutable=1" // or SQLite would create a WAL and leave it behind
	}
	if in.reader, err = openReader(dir, options); err != nil {
		return explainOpening(dir, err)
	}
	in.extent, err = in.reader.extent()
	return err
}

func (in *inspection) close() {
	if in.reader != nil {
		_ = in.db.Close()
	}
}

// inspectTail checks the end of the chain, as much as starting can afford. What it returns is closed.
func inspectTail(dir home.Dir) (*inspection, error) {
	in, err := inspect(dir)
	if err != nil {
		return nil, err
	}
	defer in.close()
	return in, in.checkTail()
}

func (in *inspection) checkTail() error {
	from := in.base
	records, size := 0, 0
	sealed := span{in.base.id + 1, in.checkpoint.Records}
	for r, err := range in.rows(context.Background(), new(chunk), sealed, newestFirst) {
		if err != nil {
			return err
		}
		if records, size = records+1, size+len(r.body); records > OpenCheckRecords || size > OpenCheckBytes {
			from = r.position
			break
		}
	}
	return in.follow(context.Background(), from, in.head.id, in.checkpoint, nil)
}

// follow checks the chain from a position up to a record, and against a checkpoint,
// which may be nil. It shows visit, which may be too, each sound row and the hash before it.
func (r *reader) follow(ctx context.Context, at position, last uint64, c *Checkpoint, visit func(row, digest) error) error {
	first := at.id + 1
	if err := c.vouchesFor(at, at.id); err != nil {
		return err
	}
	for next, err := range r.rows(ctx, new(chunk), span{first, last}, oldestFirst) {
		if damage := asDamage(err); damage != nil {
			return damagef(at.id+1, "record %d cannot be read: %v", at.id+1, damage)
		}
		if err == nil {
			err = at.follow(next)
		}
		if err == nil {
			err = c.vouchesFor(next.position, first)
		}
		if err == nil && visit != nil {
			err = visit(next, at.hash)
		}
		if err != nil {
			return err
		}
		at = next.position
	}
	if at.id < last {
		return missing(at.id+1, last)
	}
	return c.reachedBy(at.id)
}
