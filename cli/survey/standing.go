package survey

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
	"github.com/agentgate-mcp/agentgate/controlplane/settings"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// The states of a server.
const (
	Protected   = "protected"
	Unprotected = "unprotected"
	// Broken is set up to go through AgentGate, and cannot start.
	Broken = "broken"
	// Unreadable stands for whatever servers a file may hold.
	Unreadable = "unreadable"
)

// The ways that calls reach a server.
const (
	Stdio  = "stdio"
	Remote = "remote"
	// BuiltIn stands for a client's own tools.
	BuiltIn = "built-in"
)

// Server is one line of a survey.
type Server struct {
	Client    string `json:"client"`
	Name      string `json:"name,omitempty"`
	Transport string `json:"transport,omitempty"`
	File      string `json:"file"`
	Project   string `json:"project,omitempty"`
	State     string `json:"state"`
	// Reason says why it is broken or unreadable, why install leaves it alone, or what
	// is amiss although it is protected.
	Reason string `json:"reason,omitempty"`
	// Installable says that install would protect or mend it.
	Installable bool `json:"installable"`
	// Secrets names the places in its entry that hold a secret in plain text.
	Secrets []string `json:"secrets,omitempty"`
}

// Proxy is the saved routes, and where they are served.
type Proxy struct {
	*routes.File
	Settings routes.Address
}

// LoadProxy reads a home's routes and settings. If only the settings are bad, it
// returns the routes along with the error.
func LoadProxy(dir home.Dir) (*Proxy, error) {
	saved, err := routes.Saved(dir)
	if err != nil {
		return nil, err
	}
	s, err := settings.Load(dir)
	if err != nil {
		return &Proxy{File: saved}, err
	}
	return &Proxy{saved, routes.Address{Listen: s.ProxyListen, Path: s.ProxyPath}}, nil
}

// At is where the routes are served.
func (p *Proxy) At() routes.Address { return p.Address(p.Settings) }

// URL is what a client dials for a route.
func (p *Proxy) URL(id string) string { return p.At().URL(id, p.Routes[id]) }

// Lost reports whether a URL leads to the proxy, but to none of its routes.
func (p *Proxy) Lost(url string) bool {
	_, found := p.Find(url)
	return !found && strings.HasPrefix(url, "http://"+p.At().HostPort()+p.At().Prefix()+"/")
}

// Servers describes all that the files hold.
func Servers(files []*File, proxy *Proxy, detector *secrets.Detector) (servers []Server) {
	for _, f := range files {
		if f.Err != nil {
			servers = append(servers, Server{Client: f.Client, File: f.Path, State: Unreadable, Reason: f.Err.Error()})
		} else if f.TakesHook {
			servers = append(servers, f.builtInTools())
		}
		for _, e := range f.Entries() {
			s := Server{Client: f.Client, Name: e.Name, File: f.Path, Project: e.Project, State: Unprotected}
			if e.assess(&s, proxy); s.State == Unprotected {
				s.Reason = e.Obstacle().Why
				s.Installable = s.Reason == ""
			}
			for _, secret := range e.Secrets(detector, proxy) {
				s.Secrets = slices.Compact(append(s.Secrets, secret.Place))
			}
			servers = append(servers, s)
		}
	}
	return servers
}

func (f *File) builtInTools() Server {
	s := Server{Client: f.Client, Name: "built-in tools", Transport: BuiltIn, File: f.Path, State: Protected}
	if hook := f.Hook(); hook != nil && f.Document.Root.Get("disableAllHooks").Text() != "true" {
		s.checkShim(hook.Shim, hook.Flags, true)
		return s
	}
	s.State, s.Reason = Unprotected, f.HookObstacle().Why
	s.Installable = s.Reason == ""
	return s
}

func (e *Entry) assess(s *Server, proxy *Proxy) {
	if e.Program != nil {
		if s.Transport = Stdio; e.IsWrapped() {
			flags, ours := e.Wrapping()
			if s.State = Protected; !e.usesVariable(e.Program.Text()) {
				s.checkShim(e.Program.Text(), flags, ours)
			}
			if ours {
				e.checkServer(s, e.Command()[len(flags)+2])
			}
		}
		return
	}
	if e.URL == nil {
		return
	}
	s.Transport = Remote
	switch id, routed := proxy.Find(e.URL.Text()); {
	case routed && proxy.URL(id) == e.URL.Text():
		s.State = Protected
		s.checkMode(proxy.Routes[id].Mode)
	case routed:
		s.State, s.Reason, s.Installable = Broken, "the proxy has moved to "+proxy.At().HostPort()+proxy.At().Prefix(), true
	case proxy.Lost(e.URL.Text()):
		s.State, s.Reason = Broken, "its route is no longer saved; agentctl uninstall puts its own URL back"
	}
}

func (s *Server) checkShim(shim string, flags []string, ours bool) {
	if _, err := exec.LookPath(shim); err != nil {
		s.State, s.Reason, s.Installable = Broken, fmt.Sprintf("the shim %s is missing", shim), ours
	} else if i := slices.Index(flags, "--policy"); i >= 0 && i+1 < len(flags) && filepath.IsAbs(flags[i+1]) && !exists(flags[i+1]) {
		s.State, s.Reason = Broken, fmt.Sprintf("its policy %s is missing", flags[i+1])
	} else if i := slices.Index(flags, "--mode"); i >= 0 && i+1 < len(flags) {
		s.checkMode(flags[i+1])
	}
}

func (s *Server) checkMode(mode string) {
	if mode == pb.ModeObserve {
		s.Reason = "its mode is observe, so calls are recorded and not stopped"
	}
}

// checkServer can be sure only of a full path: the client's PATH and working folder are not known.
func (e *Entry) checkServer(s *Server, program string) {
	if _, err := exec.LookPath(program); err != nil && s.State == Protected && filepath.IsAbs(program) && !e.usesVariable(program) {
		s.Reason = fmt.Sprintf("its program %s is missing", program)
	}
}

// Obstacle says why protecting the entry would break it, if it would.
func (e *Entry) Obstacle() Obstacle {
	if why := e.flaw(); why != "" {
		return Obstacle{Why: why}
	}
	return e.File.Obstacle()
}

func (e *Entry) flaw() string {
	switch url := e.URL.Text(); {
	case e.Program == nil && e.URL == nil:
		return "it names no command and no URL, so an extension or another file provides it"
	case e.Program != nil && e.URL != nil:
		return "it has both a command and a URL, and no type; remove one"
	case e.Program != nil && e.Args != nil && e.Args.Kind() != configtext.Array:
		return "its args are not a list"
	case e.Program != nil && holdsArguments(e.Program.Text()):
		return "its command holds arguments; move them to args"
	case e.Program != nil:
		return ""
	case e.usesVariable(url):
		return "its URL uses a variable that only the client can fill in"
	case (routes.Route{URL: url}).Check() != nil || e.node.Get("type").Text() == "ws":
		return "the proxy serves only http and https URLs"
	case e.node.Get("oauth").Members() != nil || e.node.Get("auth").Members() != nil || cmp.Or(e.node.Get("authProviderType"), e.node.Get("oauth_resource")) != nil:
		return "it signs in with OAuth settings of the client's own, which hold only for the server's real URL"
	}
	return ""
}

// holdsArguments tells "npx -y server", which some clients split, from a path with a space in it.
func holdsArguments(program string) bool {
	words := strings.Fields(program)
	if len(words) < 2 || exists(program) {
		return false
	}
	first, err := os.Stat(words[0])
	return !strings.ContainsAny(words[0], `/\`) || err == nil && !first.IsDir()
}

// Secret is a value that an entry holds in plain text.
type Secret struct{ Place, Value string }

// Secrets finds them in the entry's arguments, URL, variables and headers.
func (e *Entry) Secrets(detector *secrets.Detector, proxy *Proxy) (found []Secret) {
	add := func(place, value string, isSecret bool) {
		if isSecret && !e.usesVariable(value) {
			found = append(found, Secret{place, value})
		}
	}
	command := e.Command()
	for i, masked := range detector.MaskCommand(command) {
		add("args", command[i], masked != command[i])
	}
	if _, routed := proxy.Find(e.URL.Text()); !routed && e.URL != nil {
		add(e.URL.Name, e.URL.Text(), detector.MaskURL(e.URL.Text()) != e.URL.Text())
	}
	var visit func(v *configtext.Value, place string)
	visit = func(v *configtext.Value, place string) {
		for _, member := range v.Members() {
			if text := member.Text(); member.Kind() == configtext.String && member != e.URL && member != e.Program {
				add(place+member.Name, text, len(detector.FindNamed([]byte(member.Name), []byte(text))) > 0)
			}
			visit(member, place+member.Name+".")
		}
	}
	visit(e.node, "")
	return found
}
