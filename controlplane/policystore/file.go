package policystore

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/policy"
	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/document"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// An editor that saves in place leaves half a file for a moment, and half a
// policy may well be valid. A changed file must read the same twice, this far apart.
const settleTime = 20 * time.Millisecond

// ErrConflict means that the file is no longer the one that an edit started from.
var ErrConflict = errors.New("the policy has changed on disk since it was read; nothing was saved")

// State is a file's last good version, and what is wrong with the file now. It never changes.
type State struct {
	// Policy is nil if no version was ever good.
	Policy *policy.Policy
	Source []byte
	Digest string
	Error  string
}

// File is one policy file.
type File struct {
	Path string

	options   *Options
	history   history
	state     atomic.Pointer[State]
	followers atomic.Int32

	mu   sync.Mutex // orders reloads and saves
	seen []byte     // what state was made from; nil if that is to be tried again
}

// Digest names a version of a policy.
func Digest(source []byte) string {
	sum := sha256.Sum256(source)
	return hex.EncodeToString(sum[:])
}

// State returns what is in force.
func (f *File) State() *State {
	if state := f.state.Load(); state != nil {
		return state
	}
	return &State{} // listed while its first load is under way
}

// Follow keeps the file's edits coming until stop is called.
func (f *File) Follow() (stop func()) {
	f.followers.Add(1)
	return func() { f.followers.Add(-1) }
}

// Read returns the file as it is on disk.
func (f *File) Read() ([]byte, error) { return document.ReadFile(f.Path) }

// Save writes a valid policy and puts it in force. Unless baseDigest is empty,
// the file must still have that digest.
func (f *File) Save(source []byte, baseDigest string, by audit.Actor) error {
	return f.replace(source, baseDigest, change{by, "saved", "A new version of the policy was saved."})
}

// Rollback puts a kept version back in force, as a new version.
func (f *File) Rollback(id uint64, by audit.Actor) error {
	source, err := f.history.source(id)
	if err != nil {
		return err
	}
	return f.replace(source, "", change{by, "rolled_back", fmt.Sprintf("The policy was rolled back to version %d.", id)})
}

// A change is how a version came to be in force, for its record.
type change struct {
	by             audit.Actor
	status, reason string
}

var edited = change{status: "loaded", reason: "A new version of the policy is in force."}

func (f *File) replace(source []byte, baseDigest string, how change) error {
	if _, err := policy.Load(f.Path, source); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	current, err := f.Read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if baseDigest != "" && baseDigest != Digest(current) {
		return ErrConflict
	}
	if len(current) > 0 && !bytes.Equal(current, source) && !bytes.Equal(current, f.State().Source) {
		// An edit that was never in force is not in the history, and may be somebody's work.
		if err := f.history.write(SetAside(f.options.Home, f.Path), current); err != nil {
			return err
		}
	}
	if err := atomicfile.Write(f.Path, source, 0o600); err != nil {
		return err
	}
	return f.apply(source, nil, how)
}

func (f *File) isDefault() bool { return f.Path == f.options.Home.Policy() }

func (f *File) reload() {
	f.mu.Lock()
	defer f.mu.Unlock()
	first := f.state.Load() == nil
	if _, err := os.Lstat(f.Path); first && f.isDefault() && errors.Is(err, fs.ErrNotExist) {
		template, _ := policy.Template(policy.DefaultTemplate)
		if err := atomicfile.Write(f.Path, []byte(template.GetSource()), 0o600); err != nil {
			slog.Error("cannot create the default policy", "cause", err)
		}
	}
	source, err := f.Read()
	if err == nil && f.seen != nil && bytes.Equal(source, f.seen) {
		return
	}
	if !first && (err == nil || f.seen != nil) {
		time.Sleep(settleTime)
		if again, _ := f.Read(); !bytes.Equal(source, again) {
			return
		}
	}
	_ = f.apply(source, err, edited) // the state holds the error
}

// apply puts source in force, or keeps the last good version and says why.
func (f *File) apply(source []byte, err error, how change) error {
	before := f.State()
	next := *before
	f.seen, next.Error = nil, ""
	var parsed *policy.Policy
	if err == nil {
		f.seen = source
		parsed, err = policy.Load(f.Path, source)
	}
	if err == nil && (before.Policy == nil || how != edited && before.Error != "" || !bytes.Equal(source, before.Source)) {
		if err = f.remember(source, how); err == nil {
			next = State{Policy: parsed, Source: source, Digest: Digest(source)}
		} else {
			f.seen = nil
		}
	}
	if err != nil {
		if next.Policy == nil {
			next = f.lastGood()
		}
		next.Error = f.options.Detector.Mask(err.Error())
	}
	if next.Digest == before.Digest && next.Error == before.Error {
		return err
	}
	if err != nil {
		_ = f.record(audit.Committed, Digest(source), change{how.by, "rejected", next.Error}) // the alert says so anyway
	}
	f.state.Store(&next)
	f.options.Changed()
	return err
}

// remember records and keeps a version, unless it is the latest one kept.
func (f *File) remember(source []byte, how change) error {
	kept := bytes.Equal(f.history.latest(), source)
	if kept && how == edited {
		return nil
	}
	if err := f.record(audit.Synced, Digest(source), how); err != nil {
		return fmt.Errorf("the change to %s cannot be recorded: %w", f.Path, err)
	}
	if kept {
		return nil
	}
	if err := f.history.add(source); err != nil {
		return fmt.Errorf("the new version of %s cannot be kept: %w", f.Path, err)
	}
	return nil
}

// lastGood recalls the version that was in force when an earlier daemon stopped.
func (f *File) lastGood() State {
	source := f.history.latest()
	if parsed, err := policy.Load(f.Path, source); err == nil {
		return State{Policy: parsed, Source: source, Digest: Digest(source)}
	}
	return State{}
}

func (f *File) record(durability audit.Durability, digest string, how change) error {
	return f.options.Log.Append(durability, &pb.Record{
		Kind: pb.KindPolicy, Status: how.status, Reason: how.reason,
		PolicyFile: f.options.Detector.Mask(f.Path), PolicyDigest: digest, Actor: how.by.Name, Via: how.by.Via,
	})
}
