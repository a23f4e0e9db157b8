package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

const (
	checkpointLayout = "agentgate-audit-checkpoint-v1\nkey %s\nlog %s\nrecords %d\nhead %s\npruned %d\ndamage %q\n"
	byteOrderMark    = "\ufeff"
	keyName          = "agentgate"
	// MaxCheckpointBytes is the largest file that is read as a checkpoint.
	MaxCheckpointBytes = 64 << 10
)

// Checkpoint is a signed statement of how far a log had come.
type Checkpoint struct {
	// Key is the public key that signed it.
	Key     string `json:"key"`
	LogID   string `json:"log_id"`
	Records uint64 `json:"records"`
	Head    string `json:"head"`
	// Pruned is the last record that may be gone.
	Pruned uint64 `json:"pruned"`
	// Damage is why an earlier log was set aside, until a person acknowledges it.
	Damage string `json:"damage,omitzero"`
	// Note is the signed text.
	Note string `json:"note"`
}

// ReadCheckpoint reads a checkpoint, also one that an editor has saved, and
// checks that the key it names signed it.
func ReadCheckpoint(path string) (*Checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxCheckpointBytes))
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(content), byteOrderMark), "\r\n", "\n")) + "\n"
	c := &Checkpoint{Note: text}
	if err := openNote(text, checkpointLayout, &c.Key, &c.LogID, &c.Records, &c.Head, &c.Pruned, &c.Damage); err != nil {
		return nil, damagef(0, "%s is not a valid checkpoint: %v", path, err)
	}
	return c, nil
}

// openNote reads the fields of a signed note, of which the first is the key that must have signed it.
func openNote(text, layout string, key *string, fields ...any) error {
	if _, err := fmt.Sscanf(text, layout, append([]any{key}, fields...)...); err != nil {
		return errors.New("its text is not in the expected form")
	}
	verifier, err := note.NewVerifier(*key)
	if err == nil {
		_, err = note.Open([]byte(text), note.VerifierList(verifier))
	}
	if err != nil {
		return errors.New("its signature does not match its text")
	}
	return nil
}

// signingKey signs a home's checkpoints and exports.
type signingKey struct {
	signer          note.Signer
	private, public string
}

func newSigningKey() (*signingKey, error) {
	private, public, err := note.GenerateKey(rand.Reader, keyName)
	if err != nil {
		return nil, err
	}
	signer, err := note.NewSigner(private)
	return &signingKey{signer, private, public}, err
}

func readSigningKey(dir home.Dir) (*signingKey, error) {
	content, err := os.ReadFile(dir.Join(keyFile))
	if err != nil {
		return nil, err
	}
	if lines := strings.Fields(string(content)); len(lines) == 2 {
		if signer, err := note.NewSigner(lines[0]); err == nil {
			return &signingKey{signer, lines[0], lines[1]}, nil
		}
	}
	return nil, damagef(0, "%s holds no signing key: it was changed", keyFile)
}

func (k *signingKey) write(dir home.Dir) error {
	return atomicfile.Write(dir.Join(keyFile), []byte(k.private+"\n"+k.public+"\n"), 0o600)
}

// sign is the inverse of openNote.
func (k *signingKey) sign(layout string, fields ...any) (string, error) {
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf(layout, append([]any{k.public}, fields...)...)}, k.signer)
	return string(signed), err
}

// write signs the checkpoint and makes it the home's.
func (c *Checkpoint) write(dir home.Dir, key *signingKey) (err error) {
	c.Key = key.public
	if c.Note, err = key.sign(checkpointLayout, c.LogID, c.Records, c.Head, c.Pruned, c.Damage); err != nil {
		return err
	}
	return atomicfile.Write(dir.Join(checkpointFile), []byte(c.Note), 0o600)
}

// vouchesFor checks a position of the chain against the checkpoint. The chain is
// sound by itself from first to p, so a mismatch leaves none of it trustworthy.
func (c *Checkpoint) vouchesFor(p position, first uint64) error {
	if c != nil && p.id == c.Records && p.hash.String() != c.Head {
		return damagef(first, "records %d to %d are not the ones that the checkpoint signed: the chain was rebuilt", first, p.id)
	}
	return nil
}

// reachedBy checks that a log that ends at head has all that the checkpoint covers.
func (c *Checkpoint) reachedBy(head uint64) error {
	if c != nil && head < c.Records {
		return damagef(head+1, "%v: the log was cut short of its checkpoint", missing(head+1, c.Records))
	}
	return nil
}
