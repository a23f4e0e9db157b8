package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/home"
)

// receipt remembers what install did to one file.
type receipt struct {
	Source survey.Source
	// Edits are oldest first.
	Edits []edit
	Added []string
}

type edit struct {
	// Backup is empty if the edit created the file.
	Backup string
	// Result is the digest of what the edit wrote.
	Result string
}

func loadReceipts(dir home.Dir) (map[string]receipt, error) {
	return statefile.Load[map[string]receipt](receiptsFile(dir))
}

func receiptsFile(dir home.Dir) string { return dir.Join("installed.json") }

func noteEdit(dir home.Dir, c *Change, backup string) error {
	receipts, err := loadReceipts(dir)
	if err != nil {
		return err
	}
	if receipts == nil {
		receipts = map[string]receipt{}
	}
	key := keyOf(receipts, c.File.Path)
	r := receipts[key]
	receipts[key] = receipt{c.File.Source, append(r.Edits, edit{backup, digest(c.After.Text)}), append(r.Added, c.added...)}
	return statefile.Save(receiptsFile(dir), receipts)
}

// keyOf finds a file's receipt under any of the file's names.
func keyOf(receipts map[string]receipt, path string) string {
	target := survey.Resolve(path)
	for key := range receipts {
		if survey.Resolve(key) == target {
			return key
		}
	}
	return path
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// rewind undoes each edit whose result is still exactly what the file holds.
func (r receipt) rewind(content survey.Content) survey.Content {
	for _, e := range slices.Backward(r.Edits) {
		if e.Result == digest(content.Text) {
			if before, err := e.before(); err == nil {
				content = before
			}
		}
	}
	return content
}

// entries are those of the backups that can still be read, newest first.
func (r receipt) entries() (entries []*survey.Entry) {
	for _, e := range slices.Backward(r.Edits) {
		if before, err := e.before(); err == nil {
			entries = append(entries, survey.Parse(r.Source, before).Entries()...)
		}
	}
	return entries
}

func (e edit) before() (survey.Content, error) {
	if e.Backup == "" {
		return survey.Content{Missing: true}, nil
	}
	text, err := os.ReadFile(e.Backup)
	return survey.Content{Text: string(text)}, err
}

// Backups is the folder of backups. Beside its original, a copy of a config's
// secrets could be committed, or read by an agent.
func Backups(dir home.Dir) string { return dir.Join("backups") }

func backUp(dir home.Dir, f *survey.File) (path string, err error) {
	if f.Missing {
		return "", nil
	}
	if err := os.MkdirAll(Backups(dir), 0o700); err != nil {
		return "", err
	}
	backup, err := os.CreateTemp(Backups(dir), fmt.Sprintf("%s-%s-*-%s", time.Now().Format("20060102-150405"), f.Client, strings.ReplaceAll(filepath.Base(f.Path), "*", "")))
	if err != nil {
		return "", err
	}
	_, err = backup.WriteString(f.Text)
	return backup.Name(), errors.Join(err, backup.Chmod(f.Mode&0o600), backup.Sync(), backup.Close())
}
