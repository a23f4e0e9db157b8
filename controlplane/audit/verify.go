package audit

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// How often Verify starts over on a log that a prune or a starting daemon changes under it.
const verifyAttempts = 20

// Progress is told how many of all the records are done; a total of zero is unknown. It may be nil.
type Progress func(done, total uint64)

func (p Progress) report(done, total uint64) {
	if p != nil {
		p(done, total)
	}
}

// Report is the result of verifying a log or an export.
type Report struct {
	// OK means no Problem and no Damage.
	OK    bool   `json:"ok"`
	LogID string `json:"log_id"`
	// Records is how many were found sound.
	Records uint64 `json:"records"`
	// Pruned is the last record that was pruned.
	Pruned uint64 `json:"pruned"`
	// Unsealed is how many of the newest records no checkpoint covers yet.
	Unsealed uint64 `json:"unsealed"`
	Head     string `json:"head"`
	Key      string `json:"key"`
	// Filter is what an export was limited to.
	Filter     string `json:"filter,omitzero"`
	Problem    string `json:"problem,omitzero"`
	FirstBadID uint64 `json:"first_bad_id,omitzero"`
	// Damage is why an earlier log was set aside, until a person acknowledges it.
	Damage string `json:"damage,omitzero"`
}

// conclude turns damage into the report's problem. Other errors prove nothing, and stay errors.
func (r *Report) conclude(err error) (*Report, error) {
	if damage := asDamage(err); damage != nil {
		r.Problem, r.FirstBadID = damage.Reason, damage.Record
	} else if err != nil {
		return nil, err
	}
	r.OK = r.Problem == "" && r.Damage == ""
	return r, nil
}

// Verify checks all of a home's log, also against a checkpoint kept elsewhere if
// one is given. It changes nothing, and a daemon may be running.
func Verify(ctx context.Context, dir home.Dir, kept *Checkpoint, progress Progress) (*Report, error) {
	report := new(Report)
	return report.conclude(steadily(dir, func() error {
		*report = Report{}
		return verifyOnce(ctx, dir, kept, progress, report)
	}))
}

// steadily repeats a check that failed while a daemon was changing the files, until it passes or fails alike twice.
func steadily(dir home.Dir, check func() error) error {
	var previous error
	for range verifyAttempts {
		before := statFiles(dir)
		err := check()
		repeated := err != nil && previous != nil && err.Error() == previous.Error()
		if err == nil || repeated || slices.EqualFunc(before, statFiles(dir), unchanged) {
			return err
		}
		previous = err
	}
	return errors.New("the log keeps changing, as it does while it is pruned; try again later")
}

func statFiles(dir home.Dir) (infos []fs.FileInfo) {
	for _, name := range []string{databaseFile, walFile, checkpointFile, keyFile} {
		info, _ := os.Stat(dir.Join(name))
		infos = append(infos, info)
	}
	return infos
}

func verifyOnce(ctx context.Context, dir home.Dir, kept *Checkpoint, progress Progress, report *Report) error {
	if m, err := pendingMove(dir); err != nil {
		return err
	} else if m != nil {
		return damagef(0, "%s", strings.TrimSuffix(m.reason, "."))
	}
	in, err := inspect(dir)
	if errors.Is(err, ErrNoLog) && kept != nil {
		return damagef(1, "the log was deleted, with its checkpoint and key")
	}
	if err != nil {
		return err
	}
	defer in.close()
	*report = Report{
		LogID: in.logID, Pruned: in.base.id, Head: in.head.hash.String(), Key: in.key.public,
		Unsealed: in.head.id - min(in.head.id, in.checkpoint.Records), Damage: in.checkpoint.Damage,
	}
	if err := kept.isFor(in.logID, in.key.public); err != nil {
		return err
	}
	if err := kept.vouchesFor(in.base, in.base.id); err != nil {
		return err
	}
	index := newPacker()
	err = in.follow(ctx, in.base, in.head.id, in.checkpoint, func(r row, _ digest) error {
		if err := errors.Join(kept.vouchesFor(r.position, in.base.id+1), index.add(r)); err != nil {
			return err
		}
		if report.Records++; r.id%blockRecords != 0 {
			return nil
		}
		progress.report(report.Records, in.head.id-in.base.id)
		defer index.reset()
		return in.checkBlock(blockOf(r.id), index.packed())
	})
	if err != nil {
		return err
	}
	if kept != nil && kept.Records < in.base.id {
		return damagef(kept.Records, "the checkpoint ends at record %d, and all up to %d were pruned, so it proves nothing about this log", kept.Records, in.base.id)
	}
	return kept.reachedBy(in.head.id)
}

func (in *inspection) checkBlock(number uint64, rebuilt []byte) error {
	stored, err := in.storedBlock(number, in.span())
	if whole := blockSpan(number); stored != nil && !bytes.Equal(stored, rebuilt) {
		return damagef(whole.first, "the index of records %d to %d was changed, so filters could miss them", whole.first, whole.last)
	}
	return err
}

// isFor checks that a checkpoint, unless it is nil, speaks of a log.
func (c *Checkpoint) isFor(logID, key string) error {
	switch {
	case c != nil && c.LogID != logID:
		return damagef(1, "the checkpoint is for log %s, and this is log %s: the log was replaced", c.LogID, logID)
	case c != nil && c.Key != key:
		return damagef(1, "the checkpoint was signed by another key: the key was replaced")
	}
	return nil
}

// Verify checks all of the open log, and sets it aside if it is damaged.
func (l *Log) Verify(ctx context.Context, progress Progress) (*Report, error) {
	s := l.store.Load()
	report, err := Verify(ctx, l.dir, nil, progress)
	if errors.Is(err, ErrNoLog) {
		report, err = new(Report).conclude(damagef(1, "the log was deleted while the daemon ran"))
	}
	if err != nil || report.Problem == "" {
		return report, err
	}
	if err := l.replaceIfDamaged(s, &Damage{report.FirstBadID, report.Problem}); err != nil {
		return nil, err
	}
	return report, nil
}

// LatestCheckpoint returns a home's checkpoint, if the end of its log agrees with
// it. It waits as long as it may for a daemon to seal the newest records.
func LatestCheckpoint(dir home.Dir, wait time.Duration) (*Checkpoint, error) {
	var in *inspection
	err := steadily(dir, func() (err error) {
		in, err = inspectTail(dir)
		return err
	})
	if err != nil {
		return nil, explain(err)
	}
	checkpoint := in.checkpoint
	for deadline := time.Now().Add(wait); checkpoint.Records < in.head.id && time.Now().Before(deadline); {
		time.Sleep(SealDelay / 10)
		if checkpoint, err = ReadCheckpoint(dir.Join(checkpointFile)); err != nil {
			return nil, err
		}
	}
	return checkpoint, nil
}
