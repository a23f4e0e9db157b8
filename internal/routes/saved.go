package routes

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
	"github.com/agentgate-mcp/agentgate/internal/login"
)

const (
	// secretPrefix lets the detector know a route's secret, as in a client's config that an agent reads.
	secretPrefix    = "agr_"
	lockName        = "routes.lock"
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
	lock, err := lockfile.Wait(dir.Join(lockName))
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

// KeepLogin stores a new login, unless its last route was removed while the person logged in.
func KeepLogin(ctx context.Context, dir home.Dir, upstream string, fresh login.Login) error {
	lock, err := lockfile.Wait(dir.Join(lockName))
	if err != nil {
		return err
	}
	defer lock.Close()
	f, err := Saved(dir)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(f.IDs(), func(id string) bool { return f.Routes[id].URL == upstream }) {
		return errors.New("its route has been removed")
	}
	_, err = login.For(dir, upstream).Update(ctx, func(kept *login.Login) error {
		*kept = fresh
		return nil
	})
	return err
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

// Named finds a route by its id or its server's name. Routes of one name count as one
// if they share a login.
func (f *File) Named(name string) (id string, err error) {
	if _, found := f.Routes[name]; found {
		return name, nil
	}
	ids := slices.DeleteFunc(f.IDs(), func(id string) bool { return !strings.EqualFold(f.Routes[id].Name, name) })
	if len(ids) == 0 {
		return "", f.Missing(name)
	}
	if slices.ContainsFunc(ids, func(id string) bool { return f.Routes[id].URL != f.Routes[ids[0]].URL }) {
		return "", fmt.Errorf("several servers are named %q; give one of the routes %s", name, strings.Join(ids, ", "))
	}
	return ids[0], nil
}

// Missing is the error for a name that no route has.
func (f *File) Missing(name string) error {
	if len(f.Routes) == 0 {
		return errors.New("no route is saved\nRun: agentctl install, or agentctl routes add NAME URL")
	}
	return fmt.Errorf("no route is named %q; the routes are %s", name, strings.Join(f.IDs(), ", "))
}
