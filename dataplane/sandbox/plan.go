package sandbox

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// network is how much of the network a server has.
type network int

const (
	networkOpen network = iota
	networkOff
	networkProxied
)

// plan says what to run and all that it may touch, in terms that no platform owns.
type plan struct {
	path string
	args []string
	env  environment

	contain, bestEffort bool

	network network
	hosts   hostList

	// programs are the files that may be executed, free of links. If there are none, any may.
	programs []string

	limitsFiles bool
	grants      []grant
	// home and temp are the server's own. Its home outlasts the run, and holds
	// links, by their names under ~, to what it may use of the user's.
	home, temp string
	links      map[string]string

	notes  []string
	advice string
}

// site is where a server starts.
type site struct {
	folder, userHome string
	env              environment
}

// newPlan decides what the request allows. It reads the disk and changes nothing.
func newPlan(request Request, folder, tempName string) (*plan, error) {
	settings := request.Sandbox
	p := &plan{
		path: request.Path, args: request.Args, env: slices.Clone(request.Env),
		contain: settings.GetContain(), bestEffort: settings.GetBestEffort(), limitsFiles: limitsFiles(settings),
	}
	at := site{folder: folder, userHome: userHome(request.Env), env: request.Env}
	if err := p.planNetwork(settings); err != nil {
		return nil, err
	}
	if p.contain {
		p.withholdSecrets(settings.GetKeepEnv())
	}
	p.advice = advice(settings)
	p.planLauncher(at)

	named := wishes(at, request)
	needs := findRuntime(at, p.path, slices.DeleteFunc(slices.Clone(p.args[1:]), func(arg string) bool {
		path := at.absolute(arg)
		return isFile(path) && plantable(path, resolve(path), named)
	}))
	if bins := settings.GetAllowBins(); len(bins) > 0 {
		if err := needs.addBins(bins); err != nil {
			return nil, err
		}
		p.programs = needs.withLoaders()
	}
	if p.limitsFiles {
		p.home = filepath.Join(resolve(string(request.Home)), "servers", homeName(request.Args))
		p.temp = filepath.Join(resolve(at.absolute(cmp.Or(at.env.get("TMPDIR"), os.TempDir()))), tempName)
		p.env.moveIn(p.home, p.temp)
		if err := p.planFiles(at, request, needs, named); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) planNetwork(settings *pb.Sandbox) (err error) {
	switch hosts := settings.GetAllowHosts(); {
	case len(hosts) > 0 && settings.GetNoNetwork():
		return errors.New("--no-network and --allow-host contradict each other (look in the policy's sandbox section too); --allow-host alone shuts out every other host")
	case len(hosts) > 0:
		p.network = networkProxied
		p.hosts, err = parseHosts(hosts)
	case limitsNetwork(settings):
		p.network = networkOff
	}
	return err
}

func userHome(env environment) string {
	if dir := env.get("HOME"); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return "/nonexistent"
}

// homeName differs for each command line, so that no server can plant files for another.
func homeName(args []string) string {
	digest := sha256.Sum256([]byte(strings.Join(args, "\x00")))
	return fmt.Sprintf("%s-%x", filepath.Base(args[0]), digest[:8])
}

// advice lists the flags that loosen each limit. The kernel tells
// only the server what it refused.
func advice(settings *pb.Sandbox) string {
	var fixes []string
	if limitsFiles(settings) {
		fixes = append(fixes, "a path with --allow-read or --allow-write")
	}
	if limitsNetwork(settings) {
		fixes = append(fixes, "a host with --allow-host")
	}
	if len(settings.GetAllowBins()) > 0 {
		fixes = append(fixes, "a program with --allow-bin")
	}
	return "the server failed inside its sandbox; if its own message shows something refused, allow " + strings.Join(fixes, ", or ")
}

// absolute reads a path as the server would, with no shell to have expanded ~.
func (at site) absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(at.userHome, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(at.folder, path)
}
