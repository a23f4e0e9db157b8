package install

import (
	"cmp"
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
	"github.com/agentgate-mcp/agentgate/cli/survey"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Options say how servers are to be protected.
type Options struct {
	Shim  string
	Flags Flags
	// Address, where it is not empty, moves the proxy.
	Address routes.Address
	NoHooks bool
	// IncludeShared also edits files that are used elsewhere.
	IncludeShared bool
}

// Installation is a plan, of which nothing is saved yet.
type Installation struct {
	Changes []*Change
	// NewRoutes names the remote servers that get a route.
	NewRoutes []string

	options Options
	// proxy has the planned routes, and saved those that were read.
	proxy *survey.Proxy
	saved routes.File
}

// Plan works out the changes to the files. It adds the routes that they need to proxy.
func Plan(files []*survey.File, proxy *survey.Proxy, options Options) (*Installation, error) {
	in := &Installation{options: options, proxy: proxy, saved: *proxy.File}
	proxy.Routes = maps.Clone(proxy.Routes)
	proxy.Listen, proxy.Path = cmp.Or(options.Address.Listen, proxy.Listen), cmp.Or(options.Address.Path, proxy.Path)
	for _, f := range files {
		if f.Err != nil {
			continue
		}
		if change := in.plan(f); len(change.Steps) > 0 {
			in.Changes = append(in.Changes, change)
		}
	}
	for _, id := range proxy.IDs() {
		if _, had := in.saved.Routes[id]; !had {
			in.NewRoutes = append(in.NewRoutes, id)
		}
	}
	if in.MovesRoutes() && strings.HasSuffix(proxy.At().Listen, ":0") {
		return nil, errors.New("clients cannot find a proxy on port 0, which is a new port at each start\nGive a fixed one with --http-listen")
	}
	return in, nil
}

// MovesRoutes reports whether the saved routes, or their address, are to change.
func (in *Installation) MovesRoutes() bool {
	return len(in.proxy.Routes) > 0 && !reflect.DeepEqual(*in.proxy.File, in.saved)
}

// SaveRoutes comes before the changes, so that no file names a route that does not exist.
func (in *Installation) SaveRoutes(dir home.Dir) error {
	return in.swapRoutes(dir, in.saved, *in.proxy.File)
}

// RestoreRoutes undoes SaveRoutes.
func (in *Installation) RestoreRoutes(dir home.Dir) error {
	return in.swapRoutes(dir, *in.proxy.File, in.saved)
}

func (in *Installation) swapRoutes(dir home.Dir, from, to routes.File) error {
	if !in.MovesRoutes() {
		return nil
	}
	return routes.Update(dir, func(f *routes.File) error {
		if !reflect.DeepEqual(*f, from) {
			return errors.New("the saved routes changed meanwhile; run the command again")
		}
		*f = to
		return nil
	})
}

// Preview returns the files as they would be after the changes.
func (in *Installation) Preview(files []*survey.File) []*survey.File {
	files = slices.Clone(files)
	for _, c := range in.Changes {
		after := survey.Parse(c.File.Source, c.After)
		after.Mode, files[slices.Index(files, c.File)] = c.File.Mode, after
	}
	return files
}

func (in *Installation) plan(f *survey.File) *Change {
	c := &Change{File: f, replan: in.plan}
	// Edits gather in a document, and f's stays as it was read.
	draft := survey.Parse(f.Source, f.Content)
	if f.TakesHook && !in.options.NoHooks && in.passes(f.HookObstacle()) {
		draft = in.hook(c, draft)
	}
	drafted := draft.Entries()
	for i, e := range f.Entries() {
		switch {
		case !in.passes(e.Obstacle()):
		case e.IsWrapped():
			in.rewrap(c, drafted[i])
		case e.Program != nil:
			in.wrap(c, drafted[i])
		default:
			in.route(c, drafted[i])
		}
	}
	c.After = survey.Content{Text: draft.Document.String()}
	return c
}

func (in *Installation) passes(obstacle survey.Obstacle) bool {
	return obstacle.Why == "" || obstacle.Shared && in.options.IncludeShared
}

func (in *Installation) wrap(c *Change, e *survey.Entry) {
	d := e.File.Document
	words := quoteAll(slices.Concat([]string{"--name", e.Name, "--agent", e.File.Client}, in.options.Flags.Over(), []string{"--"}))
	words = append(words, d.Literal(e.Program))
	d.Replace(e.Program, configtext.Quote(in.options.Shim))
	switch {
	case e.Args == nil:
		d.InsertArrayAfter(e.Program, "args", words)
		c.added = append(c.added, e.Key)
	case e.InOneArray():
		d.InsertElementsAfter(e.Program, words)
	default:
		d.InsertElements(e.Args, 0, words)
	}
	c.step("wrap %s", e.Name)
}

// rewrap mends an entry whose shim has gone, and gives it any flags that were asked for.
func (in *Installation) rewrap(c *Change, e *survey.Entry) {
	flags, ours := e.Wrapping()
	if !ours {
		return
	}
	d, words := e.File.Document, e.Words()
	if isMissing(e.Program.Text()) {
		d.Replace(e.Program, configtext.Quote(in.options.Shim))
		c.step("point %s at this shim", e.Name)
	}
	if merged := in.options.Flags.Over(flags[4:]...); !slices.Equal(merged, flags[4:]) {
		dashes := 1 + len(flags)
		d.Remove(words[5:dashes]...)
		d.InsertElements(e.Args, slices.Index(e.Args.Items(), words[dashes]), quoteAll(merged))
		c.step("change the flags of %s", e.Name)
	}
}

func isMissing(shim string) bool {
	_, err := exec.LookPath(shim)
	return err != nil && filepath.IsAbs(shim)
}

func (in *Installation) route(c *Change, e *survey.Entry) {
	url, flags := e.URL.Text(), in.options.Flags
	id, routed := in.proxy.Find(url)
	saved := in.saved.Routes[id]
	policy, mode := flags.valueOr("policy", saved.Policy), strings.Replace(flags.valueOr("mode", saved.Mode), pb.ModeContain, pb.ModeEnforce, 1)
	switch {
	case in.proxy.Lost(url):
		return
	case !routed:
		id = in.proxy.Add(routes.Route{Name: e.Name, URL: url, Agent: e.File.Client, ProjectRoot: e.Project, Policy: policy, Mode: mode})
		c.step("route %s through the proxy, as %s", e.Name, id)
	default:
		route := saved
		if route.Policy, route.Mode = policy, mode; !reflect.DeepEqual(route, saved) {
			in.proxy.Routes[id] = route
			c.step("change the flags of the route %s", id)
		}
		if in.proxy.URL(id) == url {
			return
		}
		c.step("point %s at the proxy's new address", e.Name)
	}
	e.File.Document.Replace(e.URL, configtext.Quote(in.proxy.URL(id)))
}

func quoteAll(words []string) (quoted []configtext.Literal) {
	for _, word := range words {
		quoted = append(quoted, configtext.Quote(word))
	}
	return quoted
}
