package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// store is one open database with its checkpoint. A Log has one at a time.
// Its locks are taken in the order of their declaration.
type store struct {
	*reader
	dir   home.Dir
	logID string
	key   *signingKey
	wal   *os.File
	// The files as they were opened, to notice others in their place.
	databaseInfo, walInfo fs.FileInfo

	// indexing guards indexed, the number of the first block that has no index yet.
	indexing sync.Mutex
	indexed  uint64

	// blockEnds holds, by number, the latest time in each stored block that a summary has read.
	blockEnds sync.Map

	// sealing orders writes of the checkpoint file.
	sealing sync.Mutex

	// tending is held while the database file may change.
	tending  sync.Mutex
	lastSeen fs.FileInfo

	// writing guards the connection and what follows.
	writing     sync.Mutex
	writer      *writer
	pending     []row
	bodies      []byte
	lastChecked time.Time
	// closing refuses records that the last checkpoint would miss.
	closing bool

	// mu guards the rest, and is never held across I/O.
	mu         sync.Mutex
	base, head position
	synced     uint64
	checkpoint Checkpoint
	// stopped is why nothing more may be written.
	stopped error
	// queue holds the appends that wait for the one that is committing.
	queue      []*request
	committing bool
	syncing    bool
	syncEnded  sync.Cond
	// syncFailed means that the kernel may have dropped pages of the WAL.
	syncFailed bool
	// walBytes estimates how much of the WAL is in use.
	walBytes int64
	// grown is closed by the next commit. It is nil while nobody watches.
	grown chan struct{}

	syncFile func(*os.File) error
}

// openStore opens the log that a home holds. It returns a *Damage, having
// changed nothing, if that log is damaged.
func openStore(dir home.Dir) (*store, error) {
	in, err := inspectTail(dir)
	if err != nil {
		return nil, err
	}
	s := &store{
		dir: dir, logID: in.logID, key: in.key, checkpoint: *in.checkpoint,
		base: in.base, head: in.head, synced: in.checkpoint.Records, syncFile: syncData,
	}
	s.syncEnded.L = &s.mu
	if err := s.connect(in.version); err != nil {
		return nil, errors.Join(err, s.disconnect())
	}
	return s, nil
}

func (s *store) connect(version int) (err error) {
	if err := os.Chmod(s.dir.Join(databaseFile), 0o600); err != nil {
		return err
	}
	if s.writer, err = openWriter(s.dir); err != nil {
		return err
	}
	if version < len(migrations) {
		if err := s.writer.transact(func() error { return s.writer.exec(upgrade(version)) }); err != nil {
			return fmt.Errorf("cannot upgrade %s from schema version %d: %w", databaseFile, version, err)
		}
	}
	if s.reader, err = openReader(s.dir, forQueries); err != nil {
		return err
	}
	if err := s.db.QueryRow("SELECT coalesce(max(number) + 1, 0) FROM blocks").Scan(&s.indexed); err != nil {
		return classify(err)
	}
	s.indexed = min(s.indexed, s.head.id/blockRecords)
	// SQLite's locks are on the other two files, so closing this one drops none of them.
	if s.wal, err = os.OpenFile(s.dir.Join(walFile), os.O_RDWR, 0); err != nil {
		return err
	}
	if s.walInfo, err = s.wal.Stat(); err != nil {
		return err
	}
	s.databaseInfo, err = os.Stat(s.dir.Join(databaseFile))
	s.lastSeen = s.databaseInfo
	return err
}

// createLog starts an empty log. The key is written last: until it exists, a
// missing database or checkpoint is an unfinished start and not damage.
func createLog(dir home.Dir, damage string) error {
	key, err := readSigningKey(dir)
	isNew := errors.Is(err, fs.ErrNotExist) || asDamage(err) != nil
	if isNew {
		key, err = newSigningKey()
	}
	if err != nil {
		return err
	}
	logID := strings.ToLower(rand.Text())
	if err := createDatabase(dir, logID); err != nil {
		return err
	}
	checkpoint := Checkpoint{LogID: logID, Head: origin(logID).hash.String(), Damage: damage}
	if err := checkpoint.write(dir, key); err != nil || !isNew {
		return err
	}
	return key.write(dir)
}

// stop ends all writing, once what is under way has finished.
func (s *store) stop(why error) {
	for _, lock := range []*sync.Mutex{&s.sealing, &s.tending, &s.writing, &s.mu} {
		lock.Lock()
		defer lock.Unlock()
	}
	if s.stopped == nil || errors.Is(why, ErrClosed) {
		s.stopped = why
		s.wakeWatchers()
	}
}

// disconnect closes the files of a stopped store.
func (s *store) disconnect() error {
	s.mu.Lock()
	for s.syncing {
		s.syncEnded.Wait()
	}
	s.mu.Unlock()
	var errs []error
	if s.wal != nil {
		_ = s.wal.Close()
	}
	if s.reader != nil {
		errs = append(errs, s.db.Close())
	}
	if s.writer != nil {
		errs = append(errs, s.writer.close())
		s.writer = nil
	}
	return errors.Join(errs...)
}

// change runs work on the connection, unless the store has stopped.
func (s *store) change(work func(*writer) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.current(); err != nil {
		return err
	}
	return work(s.writer)
}

// current returns what the log holds now, and why it has stopped, if it has.
func (s *store) current() (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return extent{s.logID, s.base, s.head}, s.stopped
}

func (s *store) sealed() Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkpoint
}

// seal syncs all records and signs a checkpoint for them, amended by amend if that is not nil.
func (s *store) seal(amend func(*Checkpoint)) error {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	e, err := s.current()
	if err == nil {
		err = s.sync(e.head.id)
	}
	next := s.sealed()
	if err != nil || next.Records == e.head.id && amend == nil {
		return err
	}
	next.Records, next.Head = e.head.id, e.head.hash.String()
	if amend != nil {
		amend(&next)
	}
	if err := s.checkInPlace(); err != nil {
		return err
	}
	if err := next.write(s.dir, s.key); err != nil {
		return fmt.Errorf("cannot write the checkpoint: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoint = next
	return nil
}

// checkInPlace notices files that were deleted or swapped while open. Writing to them would succeed and be lost.
func (s *store) checkInPlace() error {
	for _, opened := range []fs.FileInfo{s.databaseInfo, s.walInfo} {
		now, err := os.Stat(s.dir.Join(opened.Name()))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return damagef(1, "%s was deleted while the daemon ran", opened.Name())
		case err == nil && !os.SameFile(opened, now):
			return damagef(1, "%s was swapped while the daemon ran", opened.Name())
		}
	}
	return nil
}

// checkUntouched also inspects the log if another program has written to the
// database file. The caller holds tending.
func (s *store) checkUntouched() error {
	if _, err := s.current(); err != nil {
		return err
	}
	if err := s.checkInPlace(); err != nil {
		return err
	}
	now, err := os.Stat(s.dir.Join(databaseFile))
	if err != nil || unchanged(s.lastSeen, now) {
		return err
	}
	if _, err = inspectTail(s.dir); err == nil {
		s.lastSeen = now
	}
	return err
}

func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (s *store) wakeWatchers() {
	if s.grown != nil {
		close(s.grown)
		s.grown = nil
	}
}
