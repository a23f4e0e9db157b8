package tree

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
	"time"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

// Pending is set in a keeper whose order needs a sandbox, and so needs the rest
// of the program. Whoever finds it set must Run it.
var Pending *Keeper

func init() {
	if len(os.Args) == 0 || os.Args[0] != process.KeeperName {
		return
	}
	k, err := awaitOrder()
	switch {
	case errors.Is(err, io.EOF):
		os.Exit(0)
	case err != nil:
		os.Exit(k.fail(err))
	case len(k.Order.Sandbox) == 0:
		os.Exit(k.Run(k.startUnconfined))
	}
	Pending = k
}

// Keeper is this process, once it has its order.
type Keeper struct {
	Order  Order
	orders io.Reader
	stop   chan os.Signal

	telling sync.Mutex
	events  *gob.Encoder
}

// Started is a running server.
type Started struct {
	Process *os.Process
	Answer  Event
	// Advice is for the user, if the server fails.
	Advice string
}

func awaitOrder() (*Keeper, error) {
	// The kernel ties the server's life to the thread that starts it.
	runtime.LockOSThread()
	orders, events := controlPipes()
	k := &Keeper{orders: orders, events: gob.NewEncoder(events), stop: stopSignals()}
	if err := prepare(); err != nil {
		return k, fmt.Errorf("the keeper cannot watch over a server: %w", err)
	}
	return k, gob.NewDecoder(orders).Decode(&k.Order)
}

// Run starts the ordered program, given its path, and returns the server's exit
// code once its tree is gone.
func (k *Keeper) Run(start func(path string) (Started, error)) int {
	path, err := k.Order.locate()
	if err != nil {
		return k.fail(err)
	}
	// A running server can cause events, and none may overtake the answer.
	k.telling.Lock()
	server, err := start(path)
	if err == nil {
		_ = k.events.Encode(server.Answer)
	}
	k.telling.Unlock()
	if err != nil {
		return k.fail(err)
	}
	releaseStdio()
	go func() {
		_, _ = io.Copy(io.Discard, k.orders)
		k.stop <- os.Interrupt
	}()

	code, stopped := supervise(server.Process, k.stop)
	if code != 0 && !stopped && server.Advice != "" {
		WithinGrace(func() { k.Tell(Event{Notes: []string{server.Advice}}) })
	}
	return code
}

// WithinGrace waits for last words, but not for a listener that has stalled.
func WithinGrace(finish func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		finish()
	}()
	select {
	case <-done:
	case <-time.After(TermGrace):
	}
}

// Tell sends an event. A shim that has gone needs none, so errors are dropped.
func (k *Keeper) Tell(e Event) {
	k.telling.Lock()
	defer k.telling.Unlock()
	_ = k.events.Encode(e)
}

func (k *Keeper) fail(err error) int {
	failure := &StartError{err.Error(), ExitCannotRun}
	errors.As(err, &failure)
	k.Tell(Event{Failure: failure})
	return failure.ExitCode
}

func (k *Keeper) startUnconfined(path string) (Started, error) {
	server, err := startServer(path, k.Order.Command, k.Order.Env)
	if errors.Is(err, fs.ErrNotExist) {
		return Started{}, &StartError{fmt.Sprintf("cannot run %s: the interpreter or loader that it names is missing", path), ExitNotFound}
	}
	if err != nil {
		return Started{}, fmt.Errorf("cannot run %s: %w", path, err)
	}
	return Started{Process: server}, nil
}

// locate enters the server's folder and finds its program.
func (o Order) locate() (string, error) {
	if len(o.Command) == 0 {
		return "", errors.New("there is no command to run")
	}
	if o.Dir != "" {
		if err := os.Chdir(o.Dir); err != nil {
			return "", fmt.Errorf("cannot enter the server's folder: %w", err)
		}
	}
	return findCommand(o.Command[0], o.Env)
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
		return "", &StartError{fmt.Sprintf("command %q not found in PATH=%s; give its full path, or set PATH in the client's entry for this server", name, os.Getenv("PATH")), ExitNotFound}
	case errors.Is(err, fs.ErrNotExist):
		return "", &StartError{fmt.Sprintf("command %q not found: there is no such file", name), ExitNotFound}
	}
	return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
}
