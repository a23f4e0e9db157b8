package keeper

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/agentgate-mcp/agentgate/dataplane/sandbox"
	"github.com/agentgate-mcp/agentgate/internal/process"
)

// Main must come first in the shim's main. It does not return if this process
// is a keeper, or the stage that applies a sandbox.
func Main() {
	sandbox.Main()
	if len(os.Args) > 0 && os.Args[0] == process.KeeperName {
		os.Exit(keep())
	}
}

// keep is the keeper's whole life. It returns the server's exit code.
func keep() int {
	// The kernel ties the server's life to the thread that starts it.
	runtime.LockOSThread()
	orders, events := controlPipes()
	tell := teller(events)
	stop := stopSignals()
	prepareErr := prepare()

	var spec Spec
	if gob.NewDecoder(orders).Decode(&spec) != nil {
		return 0
	}
	if prepareErr != nil {
		return fail(tell, fmt.Errorf("the keeper cannot watch over a server: %w", prepareErr))
	}
	server, err := start(spec, func(host string) { tell(event{Refused: host}) })
	if err != nil {
		return fail(tell, err)
	}
	defer server.Close()
	tell(event{Containment: server.Containment, Notes: server.Notes})
	releaseStdio()
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		stop <- os.Interrupt
	}()

	code, stopped := supervise(server.Process, stop)
	if code != 0 && !stopped && server.Advice != "" {
		tell(event{Notes: []string{server.Advice}})
	}
	return code
}

// teller sends events. A shim that has gone needs none, so errors are dropped.
func teller(events io.Writer) func(event) {
	var turn sync.Mutex
	encoder := gob.NewEncoder(events)
	return func(e event) {
		turn.Lock()
		defer turn.Unlock()
		_ = encoder.Encode(e)
	}
}

func fail(tell func(event), err error) int {
	failure := &StartError{err.Error(), exitCannotRun}
	errors.As(err, &failure)
	tell(event{Failure: failure})
	return failure.ExitCode
}

func start(spec Spec, refused func(host string)) (*sandbox.Server, error) {
	if len(spec.Command) == 0 {
		return nil, errors.New("there is no command to run")
	}
	if spec.Dir != "" {
		if err := os.Chdir(spec.Dir); err != nil {
			return nil, fmt.Errorf("cannot enter the server's folder: %w", err)
		}
	}
	path, err := findCommand(spec.Command[0], spec.Env)
	if err != nil {
		return nil, err
	}
	if sandbox.Wanted(spec.Sandbox) {
		return sandbox.Start(sandbox.Request{
			Path: path, Args: spec.Command, Env: spec.Env,
			ProjectRoot: spec.ProjectRoot, Home: spec.Home, Sandbox: spec.Sandbox,
			Attr: serverAttr(), Refused: refused,
		})
	}
	server, err := startServer(path, spec.Command, spec.Env)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &StartError{fmt.Sprintf("cannot run %s: the interpreter or loader that it names is missing", path), exitNotFound}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", path, errors.Unwrap(err))
	}
	return &sandbox.Server{Process: server}, nil
}

// findCommand searches the server's PATH, which becomes the keeper's own.
func findCommand(name string, env []string) (string, error) {
	for _, variable := range env {
		if key, value, _ := strings.Cut(variable, "="); steersSearch(key) {
			if err := os.Setenv(key, value); err != nil {
				return "", err
			}
		}
	}
	path, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return filepath.Abs(path)
	case errors.Is(err, exec.ErrNotFound):
		return "", &StartError{fmt.Sprintf("command %q not found in PATH=%s; give its full path, or set PATH in the client's entry for this server", name, os.Getenv("PATH")), exitNotFound}
	case errors.Is(err, fs.ErrNotExist):
		return "", &StartError{fmt.Sprintf("command %q not found: there is no such file", name), exitNotFound}
	}
	return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
}
