package proxy

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/routes"
)

const defaultPath = "/mcp"

var errRouteChanged = errors.New("the server's route was changed or removed")

// A table is the routes at one time. It never changes.
type table struct {
	prefix string
	routes map[string]*route // the route of --upstream has the empty id
	source fs.FileInfo       // of the routes file when it was last tried; nil if there was none
	final  bool              // the proxy is stopping
}

// find returns the route at a path, and what follows its id there.
func (t *table) find(path string) (r *route, rest string) {
	below, found := strings.CutPrefix(strings.TrimSuffix(path, "/")+"/", t.prefix+"/")
	if !found {
		return nil, ""
	}
	id, rest, _ := strings.Cut(below, "/")
	return t.routes[id], strings.TrimSuffix(rest, "/")
}

func (t *table) pathOf(id string) string {
	return cmp.Or(strings.TrimSuffix(t.prefix+"/"+id, "/"), "/")
}

func (p *Proxy) loadFirst() error {
	first, err := p.load(&table{}, p.statRoutes())
	p.table.Store(first)
	return err
}

func (p *Proxy) statRoutes() fs.FileInfo {
	if p.options.RoutesFile == "" {
		return nil
	}
	info, _ := os.Stat(p.options.RoutesFile) // reading it will say what is wrong
	return info
}

func (t *table) isFrom(source fs.FileInfo) bool {
	if t.final || t.source == nil || source == nil {
		return t.final || t.source == nil && source == nil
	}
	return os.SameFile(t.source, source) && t.source.ModTime().Equal(source.ModTime()) && t.source.Size() == source.Size()
}

// current returns the routes as the file has them now, so that a route that was just
// added is there, and a secret that was just replaced is not.
func (p *Proxy) current() *table {
	if t := p.table.Load(); t.isFrom(p.statRoutes()) {
		return t
	}
	p.reloading.Lock()
	defer p.reloading.Unlock()
	old, source := p.table.Load(), p.statRoutes()
	if old.isFrom(source) {
		return old
	}
	next, err := p.load(old, source)
	if err != nil {
		p.options.Log.Say("the routes stay as they were: " + err.Error())
		next = &table{prefix: old.prefix, routes: old.routes, source: source}
	}
	p.table.Store(next)
	for id, r := range old.routes {
		if next.routes[id] != r {
			r.close(errRouteChanged)
		}
	}
	return next
}

// load makes the table that follows old. A route that has not changed keeps its sessions.
func (p *Proxy) load(old *table, source fs.FileInfo) (*table, error) {
	file := &routes.File{}
	if p.options.RoutesFile != "" {
		switch loaded, err := routes.Load(p.options.RoutesFile); {
		case err == nil:
			file = loaded
		case !p.options.Saved || !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	wanted := map[string]routes.Route{}
	maps.Copy(wanted, file.Routes)
	if p.options.Upstream != "" {
		wanted[""] = routes.Route{URL: p.options.Upstream}
	}
	address := routes.Address{Path: cmp.Or(p.options.Path, file.Path, defaultPath)}
	next := &table{prefix: address.Prefix(), routes: map[string]*route{}, source: source}
	for id, spec := range wanted {
		r := old.routes[id]
		if r == nil || !reflect.DeepEqual(r.spec, spec) {
			var err error
			if r, err = p.newRoute(id, spec); err != nil {
				return nil, err
			}
		}
		next.routes[id] = r
	}
	return next, nil
}
