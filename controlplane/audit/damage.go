package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// moveFile exists while a log is being set aside, so that a crash cannot leave that half done.
	moveFile   = "audit.moving"
	reasonFile = "reason.txt"
)

// Damage is a sign that a log is not as AgentGate wrote it.
type Damage struct {
	// Record is the first record that cannot be trusted, or zero if it is not known.
	Record uint64
	Reason string
}

func (d *Damage) Error() string { return d.Reason }

func damagef(record uint64, format string, args ...any) error {
	return &Damage{record, strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd")}
}

func asDamage(err error) *Damage {
	damage, _ := errors.AsType[*Damage](err)
	return damage
}

// replaceIfDamaged sets the store aside if err says that it is damaged. It returns
// nil once a new store is in place, and any other err as it is.
func (l *Log) replaceIfDamaged(s *store, err error) error {
	damage := asDamage(err)
	if damage == nil {
		return err
	}
	l.replacing.Lock()
	defer l.replacing.Unlock()
	if l.store.Load() != s {
		return nil
	}
	s.stop(damage)
	if _, why := s.current(); errors.Is(why, ErrClosed) {
		return why
	}
	var next *store
	if err = l.keepLock(); err == nil {
		next, err = setAside(l.dir, damage, s)
	}
	if err != nil {
		return fmt.Errorf("%s, and a new log cannot be started: %w", damage.Reason, err)
	}
	l.store.Store(next)
	l.changed()
	return nil
}

// Acknowledge records that a person has seen the damage that State reports, and
// returns it. If State reports none, it first looks for some.
func (l *Log) Acknowledge(ctx context.Context, by Actor) (damage string, err error) {
	if l.State().GetDamage() == "" {
		if _, err := l.Verify(ctx, nil); err != nil {
			return "", err
		}
	}
	s := l.store.Load()
	if damage = s.sealed().Damage; damage == "" {
		return "", nil
	}
	err = s.note(&pb.Record{Kind: pb.KindLog, Status: StatusAcknowledged, Reason: damage, Actor: by.Name, Via: by.Via})
	if err == nil {
		err = s.seal(func(c *Checkpoint) { c.Damage = "" })
	}
	l.changed()
	return damage, err
}

// Actor is who asked for a change to the log, and through what.
type Actor struct{ Name, Via string }

// move is the setting aside of one log.
type move struct {
	dir            home.Dir
	folder, reason string
}

// setAside moves a damaged log, which old may have open, into a folder and starts a new one.
func setAside(dir home.Dir, damage *Damage, old *store) (*store, error) {
	m, err := pendingMove(dir)
	if err != nil {
		return nil, err
	}
	if m == nil {
		m = &move{dir: dir, folder: "audit-damaged-" + time.Now().UTC().Format("20060102T150405.000000Z")}
		m.reason = fmt.Sprintf("An earlier audit log was damaged: %s. It is kept in %s.", damage.Reason, dir.Join(m.folder))
		m.reason = strings.ToValidUTF8(m.reason, "\ufffd")
		slog.Error("setting the audit log aside", "damage", damage.Reason, "folder", m.folder)
		if err := atomicfile.Write(dir.Join(moveFile), []byte(m.folder+"\n"+m.reason), 0o600); err != nil {
			return nil, err
		}
	}
	return m.finish(old)
}

func pendingMove(dir home.Dir) (*move, error) {
	content, err := os.ReadFile(dir.Join(moveFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	folder, reason, _ := strings.Cut(string(content), "\n")
	if !filepath.IsLocal(folder) || reason == "" {
		return nil, fmt.Errorf("%s was not written by AgentGate; remove it", dir.Join(moveFile))
	}
	return &move{dir, folder, reason}, nil
}

// finish takes up the move wherever it stopped.
func (m *move) finish(old *store) (*store, error) {
	if err := m.moveFiles(old); err != nil {
		return nil, err
	}
	s, err := openStore(m.dir)
	if asDamage(err) != nil || errors.Is(err, ErrNoLog) {
		if err = createLog(m.dir, m.reason); err == nil {
			s, err = openStore(m.dir)
		}
	}
	if err != nil {
		return nil, err
	}
	if s.head.id == 0 {
		err = s.note(&pb.Record{Kind: pb.KindLog, Status: StatusDamaged, Reason: m.reason})
	}
	if err == nil {
		err = s.seal(func(c *Checkpoint) { c.Damage = m.reason })
	}
	if err == nil {
		err = os.Remove(m.dir.Join(moveFile))
	}
	if err != nil {
		return nil, errors.Join(err, s.disconnect())
	}
	return s, nil
}

func (m *move) moveFiles(old *store) error {
	if old != nil {
		// SQLite leaves a database alone on closing if it has moved, but Windows cannot move an open file.
		if runtime.GOOS == "windows" {
			_ = old.disconnect()
		}
		defer func() { _ = old.disconnect() }()
	}
	done := m.dir.Join(m.folder, reasonFile)
	if _, err := os.Stat(done); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(m.dir.Join(m.folder), 0o700); err != nil {
		return err
	}
	for _, name := range []string{databaseFile, walFile, walIndexFile, checkpointFile} {
		if err := os.Rename(m.dir.Join(name), m.dir.Join(m.folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// With the key beside it, the folder can be verified as a home of its own.
	if key, err := os.ReadFile(m.dir.Join(keyFile)); err == nil {
		if err := atomicfile.Write(m.dir.Join(m.folder, keyFile), key, 0o600); err != nil {
			return err
		}
	}
	return atomicfile.Write(done, []byte(m.reason+"\n"), 0o600)
}
