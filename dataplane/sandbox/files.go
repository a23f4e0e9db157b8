package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSplitEntries bounds a folder that has to be granted entry by entry.
const maxSplitEntries = 10_000

// access is what a grant allows. Each includes those before it.
type access int

const (
	accessList access = iota
	accessRead
	accessWrite
)

// grant opens a file, or a folder and all beneath it. Its path is free of links.
type grant struct {
	path   string
	access access
}

// wish is a path that the user named, in a flag or by implication.
type wish struct {
	path   string
	access access
	// flag is empty for the project and for paths on the server's command line.
	flag string
}

// granter turns paths into grants that leave the guarded places out.
type granter struct {
	plan  *plan
	named []wish
	// typedHome is the user's home as HOME spells it. All else is free of links.
	typedHome, userHome, gateHome string
	guarded                       []string
}

func (p *plan) planFiles(at site, request Request, needs *runtimeNeeds, named []wish) error {
	g := granter{plan: p, named: named, typedHome: at.userHome, userHome: resolve(at.userHome), gateHome: resolve(string(request.Home))}
	g.guarded = append(credentialPaths(g.userHome), g.gateHome)
	p.links = map[string]string{}
	p.grants = []grant{{p.home, accessWrite}, {p.temp, accessWrite}}
	for _, device := range devices {
		p.grants = append(p.grants, grant{device, accessWrite})
	}
	for _, path := range slices.Concat(systemPaths, needs.files, needs.settings, p.programs) {
		if err := g.imply(path); err != nil {
			return err
		}
	}
	for _, dir := range needs.listed {
		if !g.encloses(dir) && !withinAny(dir, g.guarded) {
			p.grants = append(p.grants, grant{dir, accessList})
		}
	}
	for _, path := range needs.settings {
		if exists(path) {
			g.mirror(path)
		}
	}
	for _, w := range named {
		if err := g.fulfil(w); err != nil && w.flag != "" {
			return fmt.Errorf("%s %s: %w", w.flag, w.path, err)
		} else if err != nil {
			g.leaveOut(w.path, err)
		}
	}
	for _, file := range request.ControlFiles {
		target := resolve(file)
		if slices.ContainsFunc(p.grants, func(g grant) bool { return g.access == accessWrite && within(target, g.path) }) {
			p.notes = append(p.notes, fmt.Sprintf("warning: the server can write %s, which steers AgentGate; keep it outside the server's folders", file))
		}
	}
	return nil
}

func (g *granter) leaveOut(path string, why error) {
	g.plan.notes = append(g.plan.notes, fmt.Sprintf("the sandbox leaves out %s: %v", path, why))
}

func planted(target string) error {
	return fmt.Errorf("it leads through a link that the server could have changed; if %s is meant, name that", target)
}

func wishes(at site, request Request) (all []wish) {
	add := func(w wish) {
		if !slices.Contains(all, w) {
			all = append(all, w)
		}
	}
	for _, path := range request.Sandbox.GetAllowRead() {
		add(wish{at.flagPath(path), accessRead, "--allow-read"})
	}
	for _, path := range request.Sandbox.GetAllowWrite() {
		add(wish{at.flagPath(path), accessWrite, "--allow-write"})
	}
	if !request.Sandbox.GetContain() {
		return all
	}
	if request.ProjectRoot != "" {
		add(wish{path: at.absolute(request.ProjectRoot), access: accessWrite})
	}
	for _, arg := range request.Args[1:] {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		switch path := at.absolute(arg); {
		case withinAny(path, kernelPaths):
		case isFile(path):
			add(wish{path: path, access: accessRead})
		// A bare word such as "bin" is more often a subcommand than a folder.
		case isFolder(path) && (strings.Contains(arg, "/") || arg == "." || arg == ".." || arg == "~"):
			add(wish{path: path, access: accessWrite})
		}
	}
	return all
}

// flagPath keeps an empty value, such as an unset variable leaves, from naming the working folder.
func (at site) flagPath(path string) string {
	if path == "" {
		return ""
	}
	return at.absolute(path)
}

// imply lets the server read a part of the system or of its runtime, if it is there.
func (g *granter) imply(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || withinAny(target, g.guarded) {
		return nil
	}
	if plantable(path, target, g.named) {
		g.leaveOut(path, planted(target))
		return nil
	}
	return g.spread(target, accessRead, false)
}

// fulfil grants a named path. Naming a credential folder grants it.
func (g *granter) fulfil(w wish) error {
	target, err := filepath.EvalSymlinks(w.path)
	switch {
	case w.path == "" || errors.Is(err, fs.ErrNotExist):
		return errors.New("there is no such file or folder; create it first")
	case err != nil:
		return err
	case within(target, g.gateHome):
		return errors.New("AgentGate's own home is never open to a server; keep the server's files elsewhere")
	case target == separator && w.flag == "":
		return errors.New("it is the whole disk; name the folders that the server needs")
	case plantable(w.path, target, g.named):
		return planted(target)
	}
	if g.encloses(target) && w.access == accessWrite {
		g.plan.notes = append(g.plan.notes, fmt.Sprintf(
			"%s holds AgentGate's home or credentials, so the server can use its other entries but add none; name a folder inside it to avoid that", w.path))
	}
	g.mirror(w.path)
	return g.spread(target, w.access, true)
}

// plantable reports whether a path enters a writable folder and leaves it by a
// link, with which a server could choose what its next run is granted.
func plantable(path, target string, all []wish) bool {
	if path == target {
		return false
	}
	var writable []string
	for _, w := range all {
		if w.path == target && w.flag != "" {
			return false // The user has named it too.
		}
		if w.access == accessWrite && w.path != path && w.path != separator && w.path != "" {
			writable = append(writable, resolve(w.path))
		}
	}
	return slices.ContainsFunc(linksOn(path, nil), func(link string) bool {
		return slices.ContainsFunc(writable, func(open string) bool { return within(filepath.Dir(link), open) && !within(target, open) })
	})
}

// encloses reports whether granting the folder whole would open a guarded place.
func (g *granter) encloses(dir string) bool {
	return within(g.userHome, dir) || slices.ContainsFunc(g.guarded, func(path string) bool { return path != dir && within(path, dir) })
}

// spread grants a path, entry by entry where it encloses a guarded place: a
// Landlock rule cannot be subtracted from. Only a named path reaches into the user's home.
func (g *granter) spread(path string, a access, named bool) error {
	if !g.encloses(path) {
		g.plan.grants = append(g.plan.grants, grant{path, a})
		return nil
	}
	if !named && path == g.userHome {
		return nil
	}
	if named || !within(g.userHome, path) {
		g.plan.grants = append(g.plan.grants, grant{path, accessList})
	}
	entries, _ := os.ReadDir(path) // What the user cannot list stays closed.
	if len(entries) > maxSplitEntries {
		return fmt.Errorf("%s holds AgentGate's home or credentials among more than %d entries; name a folder inside it", path, maxSplitEntries)
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 || slices.Contains(g.guarded, child) || slices.Contains(kernelPaths, child) ||
			path == g.userHome && holdsSettings(entry.Name()) {
			continue
		}
		if path == g.userHome {
			g.mirror(child)
		}
		if err := g.spread(child, a, named); err != nil {
			return err
		}
	}
	return nil
}

// holdsSettings picks the entries of a home folder where programs keep their
// tokens and the files that they run at login.
func holdsSettings(name string) bool { return strings.HasPrefix(name, ".") || name == "Library" }

// mirror has a path in the user's home appear at the same place in the server's.
func (g *granter) mirror(path string) {
	for _, home := range []string{g.typedHome, g.userHome} {
		if name, ok := strings.CutPrefix(path, home+separator); ok {
			g.plan.links[name] = path
			return
		}
	}
}
