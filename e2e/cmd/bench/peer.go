package main

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` + "\n"
	listTools = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"tools/list","params":{}}` + "\n"

	// seriesLength spaces the ids of a peer's turns.
	seriesLength = 1_000_000
	// stallLimit ends a wrapper that has answered nothing for about this long.
	stallLimit = 30 * time.Second
)

// peer is a client's connection to the server, through one wrapper. It parses no
// JSON and reuses its buffers, so that it hides no difference.
type peer struct {
	b       *bench
	wrapper int
	cmd     *exec.Cmd
	started time.Time
	in, out *os.File
	replies *bufio.Reader
	link    *link // in place of the pipes, over HTTP
	paths   [][]byte
	request []byte
	lastID  int
}

// blockingPipe bypasses Go's poller, whose wake-ups would be timed too.
func blockingPipe() (r, w *os.File, err error) {
	if r, w, err = os.Pipe(); err == nil {
		r.Fd()
		w.Fd()
	}
	return r, w, err
}

func (b *bench) start(wrapper int) (*peer, error) {
	if b.row.http {
		return b.startHTTP(wrapper)
	}
	self, selfErr := os.Executable()
	childIn, in, inErr := blockingPipe()
	out, childOut, outErr := blockingPipe()
	stderr, logErr := os.Create(b.stderrPath(wrapper))
	if err := errors.Join(selfErr, inErr, outErr, logErr); err != nil {
		return nil, err
	}
	defer childIn.Close()
	defer childOut.Close()
	defer stderr.Close()
	argv := slices.Concat(b.wrappers[wrapper].prefix, []string{self, serveCommand, b.corpusPath(b.row.kind), strconv.Itoa(b.row.size)})
	p := &peer{
		b: b, wrapper: wrapper, cmd: exec.CommandContext(b.ctx, argv[0], argv[1:]...), in: in, out: out,
		replies: bufio.NewReaderSize(out, lineCapacity(b.row.size)),
	}
	p.cmd.Env, p.cmd.Dir = b.environment(), b.project
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = childIn, childOut, stderr
	p.started = time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	b.peers = append(b.peers, p)
	return p, nil
}

// lineCapacity leaves room for a wrapper that escapes more than it was sent.
func lineCapacity(size int) int { return 3*size + 256<<10 }

func (b *bench) stderrPath(wrapper int) string {
	return filepath.Join(b.root, fmt.Sprintf("stderr-%d", wrapper))
}

// connect adds a peer that has greeted the server and listed its tools, as clients do.
func (b *bench) connect(wrapper int) error {
	p, err := b.start(wrapper)
	if err != nil {
		return err
	}
	for i := range projectFiles {
		path, _ := jsontext.AppendQuote(nil, b.projectFile(i))
		p.paths = append(p.paths, path)
	}
	if err := p.exchange(initialize); err != nil {
		return err
	}
	return p.exchange(listTools)
}

func (b *bench) closePeers() {
	if b.stopListeners(); b.row.http {
		for _, p := range b.peers {
			_ = p.link.conn.Close()
		}
		b.peers = nil
	}
	for _, p := range b.peers {
		_ = p.in.Close()
	}
	for _, p := range b.peers {
		done := p.watch(0)
		_ = p.cmd.Wait()
		done()
		_ = p.out.Close()
	}
	b.peers = nil
}

// watch kills the wrapper if the returned function is not called in time.
func (p *peer) watch(allowed time.Duration) (done func() bool) {
	return time.AfterFunc(allowed+stallLimit, func() { _ = p.cmd.Process.Kill() }).Stop
}

func (p *peer) exchange(request string) error {
	defer p.watch(0)()
	reply, err := p.ask([]byte(request))
	return p.check(reply, err, 0)
}

// ask sends lines, of which only the last is a request, and returns its reply.
func (p *peer) ask(lines []byte) ([]byte, error) {
	if p.link != nil {
		return p.link.post(lines)
	}
	if _, err := p.in.Write(lines); err != nil {
		return nil, err
	}
	return p.replies.ReadSlice('\n')
}

// beginSeries makes every wrapper's turn in one round start from the same payload.
func (p *peer) beginSeries(series int) { p.lastID = (series + 1) * seriesLength }

func (p *peer) prepareCall() {
	p.lastID++
	row := p.b.row
	r := strconv.AppendInt(append(p.request[:0], `{"jsonrpc":"2.0","id":`...), int64(p.lastID), 10)
	if row.write {
		r = append(r, `,"method":"tools/call","params":{"name":"write_file","arguments":{"content":"`...)
		r = append(p.b.corpora[row.kind].appendPiece(r, p.lastID, row.size), `","path":`...)
	} else {
		r = append(r, `,"method":"tools/call","params":{"name":"read_file","arguments":{"path":`...)
	}
	r = append(r, p.paths[p.lastID%projectFiles]...)
	r = append(r, "}}}\n"...)
	p.request = r
}

func (p *peer) roundTrip() (time.Duration, error) {
	defer p.watch(0)()
	p.prepareCall()
	began := time.Now()
	reply, err := p.ask(p.request)
	taken := time.Since(began)
	return taken, p.checkCall(reply, err)
}

// stream keeps so many calls in flight until the end, and counts them.
func (p *peer) stream(window int, end time.Time) (answered int, err error) {
	defer p.watch(time.Until(end))()
	for sent := 0; ; answered++ {
		for ; sent-answered < window && (sent < window || time.Now().Before(end)); sent++ {
			p.prepareCall()
			if _, err := p.in.Write(p.request); err != nil {
				return 0, p.failure(err)
			}
		}
		if answered == sent {
			return answered, nil
		}
		if err := p.checkCall(p.replies.ReadSlice('\n')); err != nil {
			return 0, err
		}
	}
}

func (p *peer) checkCall(reply []byte, err error) error {
	if p.wrapper == agentgate {
		p.b.gated.Add(1)
	}
	if p.b.row.write {
		return p.check(reply, err, 0)
	}
	return p.check(reply, err, p.b.row.size/2)
}

// check tells the server's answer from a wrapper's. A payload's own quotes are
// escaped, so it cannot hold these markers.
func (p *peer) check(reply []byte, err error, minLength int) error {
	if err != nil {
		return p.failure(err)
	}
	if len(reply) < minLength || !bytes.Contains(reply, []byte(`"result":`)) || bytes.Contains(reply, []byte(`"isError":true`)) {
		return p.failure(fmt.Errorf("refused or cut a call: %.600s", reply))
	}
	return nil
}

func (p *peer) failure(err error) error {
	if p.b.ctx.Err() != nil {
		return p.b.ctx.Err()
	}
	stderr, _ := os.ReadFile(p.b.stderrPath(p.wrapper))
	return fmt.Errorf("%s: %w\n%s", p.b.wrappers[p.wrapper].name, err, stderr[max(0, len(stderr)-1000):])
}
