package routes

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	"github.com/agentgate-mcp/agentgate/internal/login"
)

const (
	// secretPrefix lets the detector know a route's secret, as in a client's config that an agent reads.
	secretPrefix    = "agr_"
	revocationLimit = 5 * time.Second
)

// Saved reads the routes in AgentGate's home. There are none until the file exists.
func Saved(dir home.Dir) (*File, error) {
	f, err := Load(dir.Routes())
	if errors.Is(err, fs.ErrNotExist) {
		return &File{}, nil
	}
	return f, err
}

// Update changes the saved routes, one process at a time. If change fails, nothing is
// written. A login is revoked and deleted along with the last route that could use it.
func Update(dir home.Dir, change func(*File) error) error {
	if err := dir.Create(); err != nil {
		return err
	}
	lock, err := lockfile.Wait(dir.Join("routes.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	f, err := Saved(dir)
	if err != nil {
		return err
	}
	unused := map[string]bool{}
	for _, route := range f.Routes {
		unused[route.URL] = true
	}
	if err := change(f); err != nil {
		return err
	}
	if err := f.save(dir.Routes()); err != nil {
		return err
	}
	for _, route := range f.Routes {
		delete(unused, route.URL)
	}
	for upstream := range unused {
		if err := endLogin(login.For(dir, upstream)); err != nil {
			return err
		}
	}
	return nil
}

// endLogin does not depend on the server: an uninstall must work offline.
func endLogin(store login.Store) error {
	ended, err := store.Take(context.Background())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), revocationLimit)
	defer cancel()
	_ = ended.Revoke(ctx)
	return nil
}

func (f *File) save(file string) error {
	if err := f.check(); err != nil {
		return err
	}
	content, err := json.Marshal(f, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	// The new file keeps the mode of the old, which may have been made by hand.
	if err := os.Chmod(file, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Write(file, append(content, '\n'), 0o600)
}

// Add gives the route an id and a secret of its own, and returns the id. If a route
// that is otherwise the same exists, it returns that one's.
func (f *File) Add(route Route) string {
	if len(route.Headers) == 0 {
		route.Headers = nil
	}
	for _, id := range f.IDs() {
		if route.Secret = f.Routes[id].Secret; route.Secret != "" && reflect.DeepEqual(route, f.Routes[id]) {
			return id
		}
	}
	id := ID(route.Name)
	for n := 2; f.Routes[id].URL != ""; n++ {
		id = ID(route.Name) + "-" + strconv.Itoa(n)
	}
	if f.Routes == nil {
		f.Routes = map[string]Route{}
	}
	route.Secret = secretPrefix + rand.Text()
	f.Routes[id] = route
	return id
}

// Remove deletes a route.
func (f *File) Remove(id string) { delete(f.Routes, id) }
