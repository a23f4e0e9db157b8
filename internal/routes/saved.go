package routes

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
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
// written. A login is deleted along with the last route that could use it.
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
		if err := os.Remove(LoginFile(dir, upstream)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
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
	route.Secret = rand.Text()
	f.Routes[id] = route
	return id
}

// Remove deletes a route.
func (f *File) Remove(id string) { delete(f.Routes, id) }

// LoginFile holds the OAuth tokens for an upstream URL. All saved routes to that URL share it.
func LoginFile(dir home.Dir, upstream string) string {
	digest := sha256.Sum256([]byte(upstream))
	return dir.Join("logins", fmt.Sprintf("%x.json", digest[:16]))
}
