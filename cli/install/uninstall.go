package install

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/routes"
)

// Removal is a plan to take AgentGate out of clients' files.
type Removal struct {
	Changes []*Change
	// Files are those that were found, and those that install has ever edited.
	Files []*survey.File

	dir      home.Dir
	scope    survey.Scope
	proxy    *survey.Proxy
	receipts map[string]receipt
}

// PlanRemoval keeps what the user has edited since the install, unless restore
// asks for the backups instead.
func PlanRemoval(dir home.Dir, scope survey.Scope, found []*survey.File, proxy *survey.Proxy, restore bool) (*Removal, error) {
	receipts, err := loadReceipts(dir)
	if err != nil {
		return nil, err
	}
	r := &Removal{Files: slices.Clone(found), dir: dir, scope: scope, proxy: proxy, receipts: receipts}
	unseen := maps.Clone(receipts)
	for _, f := range found {
		delete(unseen, keyOf(receipts, f.Path))
	}
	for _, key := range slices.Sorted(maps.Keys(unseen)) {
		if source := receipts[key].Source; scope.Includes(source.Client) {
			r.Files = append(r.Files, survey.Read(source))
		}
	}
	for _, f := range r.Files {
		c := r.plan(f)
		if edits := r.receiptOf(f).Edits; restore && len(edits) > 0 {
			backup, err := edits[len(edits)-1].before()
			if err != nil {
				return nil, fmt.Errorf("cannot read the backup of %s: %w", f.Path, err)
			}
			c = &Change{File: f, After: r.undo(f, backup), Steps: []string{"restore the backup"}, undoing: true}
		}
		if len(c.Steps) > 0 && c.After != f.Content {
			r.Changes = append(r.Changes, c)
		}
	}
	return r, nil
}

func (r *Removal) receiptOf(f *survey.File) receipt { return r.receipts[keyOf(r.receipts, f.Path)] }

func (r *Removal) plan(f *survey.File) *Change {
	c := r.strip(f, f.Content)
	c.File, c.After, c.undoing, c.replan = f, r.undo(f, f.Content), true, r.plan
	return c
}

// undo goes back through the backups as far as they are exact, and takes out whatever is left.
func (r *Removal) undo(f *survey.File, content survey.Content) survey.Content {
	return r.strip(f, r.receiptOf(f).rewind(content)).After
}

func (r *Removal) strip(f *survey.File, content survey.Content) *Change {
	c, draft, added := &Change{After: content}, survey.Parse(f.Source, content), r.receiptOf(f).Added
	backups := sync.OnceValue(r.receiptOf(f).entries)
	unhook(c, draft, added)
	for _, e := range draft.Entries() {
		if flags, ours := e.Wrapping(); ours {
			unwrap(e, len(flags), slices.Contains(added, e.Key))
			c.step("unwrap %s", e.Name)
		} else if own := r.ownURL(e, backups); own != "" {
			draft.Document.Replace(e.URL, own)
			c.step("give %s its own URL back", e.Name)
		}
	}
	if len(c.Steps) > 0 {
		c.After.Text = draft.Document.String()
	}
	return c
}

// ownURL is empty for an entry that does not lead to the proxy. A backup has the
// user's own spelling, and is all that is left of a route that has been removed.
func (r *Removal) ownURL(e *survey.Entry, backups func() []*survey.Entry) configtext.Literal {
	id, routed := r.proxy.Find(e.URL.Text())
	if !routed && !r.proxy.Lost(e.URL.Text()) {
		return ""
	}
	for _, old := range backups() {
		if url := old.URL.Text(); old.Key == e.Key && url != "" && (url == r.proxy.Routes[id].URL || !routed && !r.proxy.Lost(url)) {
			return old.File.Document.Literal(old.URL)
		}
	}
	if !routed {
		return ""
	}
	return configtext.Quote(r.proxy.Routes[id].URL)
}

// WrappedByHand lists the entries that use the shim in a way that install never writes.
func (r *Removal) WrappedByHand() (entries []*survey.Entry) {
	for _, f := range r.Files {
		for _, e := range f.Entries() {
			if _, ours := e.Wrapping(); e.IsWrapped() && !ours {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func unwrap(e *survey.Entry, flags int, addedArgs bool) {
	d, words := e.File.Document, e.Words()
	program := flags + 2
	d.Replace(e.Program, d.Literal(words[program]))
	if addedArgs && program == len(words)-1 {
		d.Remove(e.Args)
	} else {
		d.Remove(words[1 : program+1]...)
	}
}

// Finish follows the changes. It forgets the files that are free of AgentGate, and
// removes the routes and logins that no file still uses. It returns the other files.
func (r *Removal) Finish() (stuck []*survey.File, err error) {
	for _, f := range r.Files {
		now, key := survey.Read(f.Source), keyOf(r.receipts, f.Path)
		if _, edited := r.receipts[key]; now.Err != nil && edited || len(r.strip(now, now.Content).Steps) > 0 {
			stuck = append(stuck, now)
		} else {
			delete(r.receipts, key)
		}
	}
	if _, err := os.Stat(receiptsFile(r.dir)); err == nil {
		if err := statefile.Save(receiptsFile(r.dir), r.receipts); err != nil {
			return stuck, err
		}
	}
	if len(r.proxy.Routes) == 0 {
		return stuck, nil
	}
	return stuck, routes.Update(r.dir, func(saved *routes.File) error {
		maps.DeleteFunc(saved.Routes, func(_ string, route routes.Route) bool {
			return r.scope.Includes(route.Agent) &&
				!slices.ContainsFunc(stuck, func(f *survey.File) bool { return f.Text == "" || strings.Contains(f.Text, route.Secret) })
		})
		if len(saved.Routes) == 0 {
			saved.Listen, saved.Path = "", ""
		}
		return nil
	})
}

// Purge deletes AgentGate's home, unless that is also where the user keeps everything else.
func Purge(dir home.Dir, userHome string) error {
	if inside, err := filepath.Rel(survey.Resolve(string(dir)), survey.Resolve(userHome)); err == nil && filepath.IsLocal(inside) {
		return errors.New("AgentGate's home holds your own, so it was not deleted; remove AgentGate's files from " + string(dir) + " by hand")
	}
	return errors.Join(os.RemoveAll(survey.Resolve(string(dir))), os.RemoveAll(string(dir)))
}
