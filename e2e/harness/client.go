package harness

import (
	"context"
	"encoding/gob"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// Client is a process that stands for an MCP client. What it starts is its own
// child, while the test holds the pipes.
type Client struct {
	w       *World
	cmd     *exec.Cmd
	control *net.UnixConn
	ended   sync.Once
}

// Spawn asks the stand-in for a child. Each request has its own socket, passed
// over the control socket along with the child's three standard files.
type Spawn struct {
	Argv, Env []string
	Dir       string
	// Terminal makes standard input the child's controlling terminal.
	Terminal bool
	// Dial asks for no child, but a TCP connection to this address, joined to the request's socket.
	Dial string
}

// Spawned is the stand-in's first answer. Its second is the child's exit code.
type Spawned struct {
	PID   int
	Error string
}

// Client starts a new client, and so a new session.
func (w *World) Client() *Client {
	w.t.Helper()
	ours, theirs := w.socketPair()
	defer theirs.Close()
	cmd := exec.Command(Bin("standin"))
	cmd.Env, cmd.Dir, cmd.ExtraFiles, cmd.Stderr = w.Environ(), w.Root, []*os.File{theirs}, os.Stderr
	must(w.t, cmd.Start())
	c := &Client{w: w, cmd: cmd, control: ours}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clients = append(w.clients, c)
	return c
}

func (w *World) socketPair() (ours *net.UnixConn, theirs *os.File) {
	w.t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(w.t, err)
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	file := os.NewFile(uintptr(pair[0]), "ours")
	defer file.Close()
	conn, err := net.FileConn(file)
	must(w.t, err)
	return conn.(*net.UnixConn), os.NewFile(uintptr(pair[1]), "theirs")
}

// PID is the client's process id.
func (c *Client) PID() int { return c.cmd.Process.Pid }

// Kill is kill -9 of the client, and closes its children's pipes as its death would.
func (c *Client) Kill() {
	c.KillKeepingPipes()
	for _, program := range c.w.started() {
		if program.client == c {
			_ = program.Stdin.Close()
			_ = program.Stdout.Close()
		}
	}
}

// KillKeepingPipes is kill -9 of a client whose pipes some other process has inherited.
func (c *Client) KillKeepingPipes() {
	_ = c.cmd.Process.Kill()
	c.quit()
}

func (c *Client) quit() {
	c.ended.Do(func() {
		_ = c.control.Close()
		_ = c.cmd.Wait()
	})
}

// spawn starts a child on the three files, and closes this process's copies of them.
func (c *Client) spawn(p *Process, argv []string, terminal bool, stdio ...*os.File) {
	t := c.w.t
	t.Helper()
	ours, theirs := c.w.socketPair()
	var descriptors []int
	for _, file := range append(stdio, theirs) {
		defer file.Close()
		descriptors = append(descriptors, int(file.Fd()))
	}
	_, _, err := c.control.WriteMsgUnix([]byte{0}, syscall.UnixRights(descriptors...), nil)
	must(t, err)
	must(t, gob.NewEncoder(ours).Encode(Spawn{Argv: argv, Env: c.w.Environ(), Dir: c.w.Project, Terminal: terminal}))
	answers := gob.NewDecoder(ours)
	var spawned Spawned
	must(t, answers.Decode(&spawned))
	if spawned.Error != "" {
		t.Fatalf("cannot start %q: %s", argv, spawned.Error)
	}
	p.PID, p.client, p.name, p.exited = spawned.PID, c, filepath.Base(argv[0]), make(chan struct{})
	go func() {
		defer close(p.exited)
		defer ours.Close()
		if answers.Decode(&p.code) != nil {
			p.code = -1
		}
	}()
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	c.w.programs = append(c.w.programs, p)
}

// HTTP returns an HTTP client whose connections are made by the client's process.
func (c *Client) HTTP() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: c.dial, DisableCompression: true}}
}

func (c *Client) dial(_ context.Context, _, address string) (net.Conn, error) {
	ours, theirs := c.w.socketPair()
	defer theirs.Close()
	fd := int(theirs.Fd())
	if _, _, err := c.control.WriteMsgUnix([]byte{0}, syscall.UnixRights(fd, fd, fd, fd), nil); err != nil {
		return nil, err
	}
	if err := gob.NewEncoder(ours).Encode(Spawn{Dial: address}); err != nil {
		return nil, err
	}
	_ = theirs.Close()
	_, err := ours.Read(make([]byte, 1)) // says that the connection is made
	return ours, err
}

// Shim is a running agentgate and the connection to it.
type Shim struct {
	*Conn
	*Process
}

// Shim starts agentgate with these arguments, and sends nothing.
func (c *Client) Shim(args ...string) *Shim {
	c.w.t.Helper()
	p := c.Start(append([]string{filepath.Join(c.w.Bin, "agentgate")}, args...)...)
	return &Shim{NewConn(c.w.t, Lines(p.Stdout, p.Stdin), c.w.Era), p}
}

// Connect starts agentgate, greets the server and lists its tools, as clients do.
func (c *Client) Connect(args ...string) *Shim {
	c.w.t.Helper()
	shim := c.Shim(args...)
	shim.Greet()
	shim.Tools()
	return shim
}

// Shim is [Client.Shim] beneath a new client.
func (w *World) Shim(args ...string) *Shim {
	w.t.Helper()
	return w.Client().Shim(args...)
}

// Connect is [Client.Connect] beneath a new client.
func (w *World) Connect(args ...string) *Shim {
	w.t.Helper()
	return w.Client().Connect(args...)
}

// Person is where the user's own commands run: a parent that never starts a shim.
func (w *World) Person() *Client {
	w.t.Helper()
	w.personOnce.Do(func() { w.person = w.Client() })
	return w.person
}
