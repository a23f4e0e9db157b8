// Package vault keeps the secrets that one connection has hidden, and puts each
// back only into the file that it came from. The values never leave this process.
package vault

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Past either limit the oldest values are forgotten, first those that came from
// no file. A write that carries the placeholder of one is then refused.
const (
	MaxValues = secrets.MaxKnownValues
	MaxBytes  = 8 << 20
	// MaxOrigins is how many files one value can be restored to: the latest ones.
	MaxOrigins = 64
)

// Vault is safe for concurrent use.
type Vault struct {
	watcher watcher

	mu      sync.Mutex
	key     []byte
	entries map[string]*entry // by id
	// Oldest first. An entry moves from loose to filed when it is found in a file.
	loose, filed []*entry
	bytes        int
	// strong indexes the strong values. It is nil when it must be built again.
	strong      *secrets.Known
	strongCount int
}

type entry struct {
	secrets.Value
	id, placeholder string
	homes           []home
}

// A home is a file in which a value was hidden.
type home struct {
	origin, file string
	// spelling is the value as that file has it.
	spelling string
}

// New returns an empty vault. It reports each restore that it makes in a watched file.
func New(report func(*pb.Report)) *Vault {
	v := &Vault{}
	v.watcher.report, v.watcher.restore = report, v.restoreFile
	return v
}

// Close makes the restores that are due and stops watching.
func (v *Vault) Close() { v.watcher.close() }

// Hide keeps a value, which may have come from these files, and returns its placeholder.
func (v *Vault) Hide(value secrets.Value, from ...*Source) (placeholder string) {
	var homes []home
	for _, source := range from {
		at, restorable := source.homeOf(value.Text)
		if !restorable {
			continue
		}
		if homes = append(homes, at); at.file != "" && !source.watched {
			source.watched = true
			v.watcher.watch(at.file)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	id := v.idOf(value.Text)
	e := v.entries[id]
	if e == nil {
		e = &entry{Text: value.Text, Rule: value.Rule, id: id, placeholder: placeholderOf(value.Rule, id)}
		v.entries[id], v.bytes = e, v.bytes+len(value.Text)
		if len(homes) == 0 {
			v.loose = append(v.loose, e)
		}
	}
	if value.Strong && !e.Strong {
		e.Strong, v.strong, v.strongCount = true, nil, v.strongCount+1
	}
	for _, at := range homes {
		v.addHome(e, at)
	}
	v.evict()
	return e.placeholder
}

// idOf is keyed, so it says nothing about the value and differs between connections.
func (v *Vault) idOf(value string) string {
	if v.key == nil {
		v.key, v.entries = []byte(rand.Text()), map[string]*entry{}
	}
	mac := hmac.New(sha256.New, v.key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:idDigits/2])
}

func (v *Vault) addHome(e *entry, at home) {
	if len(e.homes) == 0 {
		v.filed = append(v.filed, e)
	}
	if at.spelling == e.Text {
		at.spelling = e.Text // one copy
	}
	e.homes = append(slices.DeleteFunc(e.homes, func(old home) bool { return old.origin == at.origin && old.file == at.file }), at)
	if len(e.homes) > MaxOrigins {
		e.homes = slices.Delete(e.homes, 0, 1)
	}
}

func (v *Vault) evict() {
	for len(v.entries) > MaxValues || v.bytes > MaxBytes {
		queue := &v.filed
		if len(v.loose) > 0 {
			queue = &v.loose
		}
		oldest := (*queue)[0]
		(*queue)[0], *queue = nil, (*queue)[1:]
		if queue == &v.loose && len(oldest.homes) > 0 {
			continue
		}
		delete(v.entries, oldest.id)
		if v.bytes -= len(oldest.Text); oldest.Strong {
			v.strong, v.strongCount = nil, v.strongCount-1
		}
	}
}

// Strong returns an index of the values that stay hidden wherever they turn up, or
// nil if there are none. It returns the same index until they change.
func (v *Vault) Strong() *secrets.Known {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.strong == nil && v.strongCount > 0 {
		values := make([]secrets.Value, 0, v.strongCount)
		for _, e := range v.entries {
			if e.Strong {
				values = append(values, e.Value)
			}
		}
		v.strong = secrets.NewKnown(values)
	}
	return v.strong
}

// MaxUses is how many uses of placeholders are listed for one call. One more,
// which is unknown, stands for the rest.
const MaxUses = 2 * MaxValues

// Uses lists the placeholders in a call's arguments, once for each argument that holds them.
func (v *Vault) Uses(arguments jsontree.Value) (uses []*pb.PlaceholderUse) {
	var scratch []byte
	secrets.Walk(arguments, func(value, _ jsontree.Value) {
		if len(value.Raw()) < len(prefix) || len(uses) > MaxUses {
			return
		}
		text := value.Decode(&scratch)
		var ids []string
		for found := range Placeholders(text) {
			ids = append(ids, found.id)
		}
		if hasEncodedPlaceholder(text) {
			ids = append(ids, "") // it cannot be restored there, so it is unknown
		}
		if len(ids) > 0 {
			slices.Sort(ids)
			uses = v.appendUses(uses, arguments.PathTo(value), slices.Compact(ids))
		}
	})
	return uses
}

func (v *Vault) appendUses(uses []*pb.PlaceholderUse, argument string, ids []string) []*pb.PlaceholderUse {
	v.mu.Lock()
	defer v.mu.Unlock()
	argument = strings.ToValidUTF8(argument, "\uFFFD")
	for _, id := range ids {
		use := &pb.PlaceholderUse{Argument: argument}
		if uses = append(uses, use); len(uses) > MaxUses {
			break
		}
		if e := v.entries[id]; e != nil {
			use.Known = true
			for _, at := range e.homes {
				if at.origin != "" {
					use.Origins = append(use.Origins, at.origin)
				}
			}
		}
	}
	return uses
}

// Restore returns the edits that put back the values which were hidden with this origin.
func (v *Vault) Restore(arguments jsontree.Value, origin string) (edits []jsontree.Edit) {
	var scratch []byte
	secrets.Walk(arguments, func(value, _ jsontree.Value) {
		if changes := v.restorations(value.Decode(&scratch), func(at home) bool { return origin != "" && at.origin == origin }); len(changes) > 0 {
			edits = append(edits, value.EditText(changes)...)
		}
	})
	return edits
}

func (v *Vault) restorations(text []byte, isHere func(home) bool) (changes []jsontree.TextEdit) {
	for found := range Placeholders(text) {
		v.mu.Lock()
		if e := v.entries[found.id]; e != nil {
			if i := slices.IndexFunc(e.homes, isHere); i >= 0 {
				changes = append(changes, jsontree.TextEdit{Start: found.Start, End: found.End, With: e.homes[i].spelling})
			}
		}
		v.mu.Unlock()
	}
	return changes
}

// restoreFile returns a watched file's content with its values back, and how many there were.
func (v *Vault) restoreFile(file string, content []byte) (restored []byte, count int) {
	changes := v.restorations(content, func(at home) bool { return at.file == file })
	if len(changes) == 0 {
		return content, 0
	}
	return Splice(content, changes), len(changes)
}

// Splice returns a copy of text with the changes made, which are in order and do not overlap.
func Splice(text []byte, changes []jsontree.TextEdit) []byte {
	out, at := make([]byte, 0, len(text)), 0
	for _, change := range changes {
		out, at = append(append(out, text[at:change.Start]...), change.With...), change.End
	}
	return append(out, text[at:]...)
}
