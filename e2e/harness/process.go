package harness

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// Process is a running child of a Client. It leads its own session and process
// group, so it never sees the terminal of whoever runs the tests.
type Process struct {
	PID    int
	Stdin  *os.File
	Stdout *os.File

	name    string
	client  *Client
	stderr  transcript
	drained chan struct{} // closed at the end of stderr
	exited  chan struct{} // closed once code is set
	code    int
}

// Start runs any command as the client's child. The caller reads Stdout.
func (c *Client) Start(argv ...string) *Process {
	c.w.t.Helper()
	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		must(c.w.t, err)
		return r, w
	}
	childIn, stdin := pipe()
	stdout, childOut := pipe()
	stderr, childErr := pipe()
	p := &Process{Stdin: stdin, Stdout: stdout, drained: make(chan struct{})}
	go p.drain(&p.stderr, stderr)
	c.spawn(p, argv, false, childIn, childOut, childErr)
	return p
}

func (p *Process) drain(into io.Writer, from *os.File) {
	defer close(p.drained)
	defer from.Close()
	_, _ = io.Copy(into, from)
}

// Stderr is what the process and its descendants have written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// AwaitStderr waits until stderr holds the text.
func (p *Process) AwaitStderr(text string) {
	p.client.w.t.Helper()
	Eventually(p.client.w.t, fmt.Sprintf("%q on stderr", text), func() bool { return strings.Contains(p.Stderr(), text) })
}

// Signal signals the process alone.
func (p *Process) Signal(signal syscall.Signal) {
	p.client.w.t.Helper()
	must(p.client.w.t, syscall.Kill(p.PID, signal))
}

// Wait waits for the process to exit and its stderr to end. It returns the exit
// code: 128 plus a fatal signal's number, or -1 if its client was killed first.
func (p *Process) Wait() int {
	p.client.w.t.Helper()
	for _, step := range []chan struct{}{p.exited, p.drained} {
		select {
		case <-step:
		case <-time.After(Patience):
			p.client.w.t.Fatalf("%s is still running, or has left a process that holds its stderr", p.name)
		}
	}
	return p.code
}

// hangUp also ends programs that do not read their input, such as agentctl log -f.
func (p *Process) hangUp() {
	_ = p.Stdin.Close()
	_ = p.Stdout.Close()
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(p.PID, syscall.SIGTERM)
	}
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", r.Code, tail(r.Stdout), tail(r.Stderr))
}

// Finish sends the input, closes it, and waits for the process to end.
func (p *Process) Finish(input string) Result {
	p.client.w.t.Helper()
	go func() {
		_, _ = p.Stdin.WriteString(input)
		_ = p.Stdin.Close()
	}()
	_ = p.Stdout.SetReadDeadline(time.Now().Add(5 * Patience))
	stdout, err := io.ReadAll(p.Stdout)
	must(p.client.w.t, err)
	_ = p.Stdout.Close()
	code := p.Wait()
	return Result{string(stdout), p.Stderr(), code}
}

// Run runs any command to its end, as the client's child.
func (c *Client) Run(argv ...string) Result {
	c.w.t.Helper()
	return c.Start(argv...).Finish("")
}

// Terminal is a command that runs under a pseudo-terminal.
type Terminal struct {
	*Process
	screen transcript
	seen   int
}

// StartTerminal runs any command as the client's child, with a controlling terminal.
func (c *Client) StartTerminal(argv ...string) *Terminal {
	c.w.t.Helper()
	master, slave, err := pty.Open()
	must(c.w.t, err)
	term := &Terminal{Process: &Process{Stdin: master, Stdout: master, drained: make(chan struct{})}}
	c.spawn(term.Process, argv, true, slave, slave, slave)
	go term.drain(&term.screen, master)
	return term
}

// Screen is all that the terminal has been sent so far.
func (term *Terminal) Screen() string { return term.screen.String() }

// Expect waits for the text to appear after whatever was last expected.
func (term *Terminal) Expect(text string) {
	t := term.client.w.t
	t.Helper()
	if !poll(Patience, func() bool { return strings.Contains(term.Screen()[term.seen:], text) }) {
		t.Fatalf("timed out waiting for %q on the terminal, which shows:\n%s", text, tail(term.Screen()))
	}
	term.seen += strings.Index(term.Screen()[term.seen:], text) + len(text)
}

// Type presses keys.
func (term *Terminal) Type(keys string) {
	term.client.w.t.Helper()
	_, err := term.Stdin.WriteString(keys)
	must(term.client.w.t, err)
}
