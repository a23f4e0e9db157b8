package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A proxy's command line has these in place of its address and its server's URL.
const (
	listenMark   = "{listen}"
	upstreamMark = "{upstream}"
)

const requestHead = " /mcp HTTP/1.1\r\nHost: %s\r\nAccept: application/json, text/event-stream\r\nMcp-Protocol-Version: 2025-06-18\r\nMcp-Session-Id: %s\r\n"

// A link is one keep-alive connection to a proxy, or to the server.
type link struct {
	address string
	conn    net.Conn
	replies *bufio.Reader
	head    []byte
	body    bytes.Buffer
}

// startHTTP starts a server, and the proxy in front of it.
func (b *bench) startHTTP(wrapper int) (*peer, error) {
	self, selfErr := os.Executable()
	stderr, logErr := os.Create(b.stderrPath(wrapper))
	address, portErr := freeAddress()
	if err := errors.Join(selfErr, logErr, portErr); err != nil {
		return nil, err
	}
	defer stderr.Close()
	p := &peer{b: b, wrapper: wrapper}
	launch := func(argv []string) (err error) {
		p.cmd = exec.CommandContext(b.ctx, argv[0], argv[1:]...)
		p.cmd.Env, p.cmd.Dir, p.cmd.Stderr = b.environment(), b.project, stderr
		if err := p.cmd.Start(); err != nil {
			return err
		}
		b.listeners = append(b.listeners, p.cmd)
		if p.link != nil {
			_ = p.link.conn.Close()
		}
		p.link, err = dial(address)
		return err
	}
	err := launch([]string{self, serveCommand, b.corpusPath(b.row.kind), strconv.Itoa(b.row.size), address})
	if upstream := "http://" + address + "/mcp"; err == nil && wrapper != direct {
		if address, err = freeAddress(); err == nil {
			var argv []string
			for _, word := range b.wrappers[wrapper].prefix {
				argv = append(argv, strings.NewReplacer(listenMark, address, upstreamMark, upstream).Replace(word))
			}
			err = launch(argv)
		}
	}
	if err != nil {
		return nil, p.failure(err)
	}
	b.peers = append(b.peers, p)
	return p, nil
}

func (b *bench) stopListeners() {
	for _, cmd := range b.listeners {
		_ = cmd.Process.Signal(syscall.SIGKILL)
		_ = cmd.Wait()
	}
	b.listeners = nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// dial waits for a process that has just been started to listen.
func dial(address string) (*link, error) {
	for deadline := time.Now().Add(stallLimit); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			return &link{address: address, conn: conn, replies: bufio.NewReader(conn)}, nil
		}
		if time.Now().After(deadline) {
			return nil, err
		}
	}
}

// post sends each line as a request, and returns the last response's body.
func (l *link) post(lines []byte) ([]byte, error) {
	for message := range bytes.Lines(lines) {
		l.head = fmt.Appendf(l.head[:0], "POST"+requestHead+"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n", l.address, "calls", len(message))
		if _, err := (&net.Buffers{l.head, message}).WriteTo(l.conn); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(l.replies, nil)
		if err != nil {
			return nil, err
		}
		l.body.Reset()
		if _, err := l.body.ReadFrom(response.Body); errors.Join(err, response.Body.Close()) != nil {
			return nil, fmt.Errorf("a response was cut short: %w", err)
		}
	}
	return l.body.Bytes(), nil
}

// listen opens a session's event stream, and reports whether its first event came.
func (l *link) listen(session string) bool {
	_ = l.conn.SetDeadline(time.Now().Add(stallLimit / 3))
	_, _ = fmt.Fprintf(l.conn, "GET"+requestHead+"\r\n", l.address, session)
	response, err := http.ReadResponse(l.replies, nil) //nolint:bodyclose // it stays open until the connection is closed
	if err != nil || response.StatusCode != http.StatusOK {
		return false
	}
	_, err = response.Body.Read(make([]byte, 1))
	return err == nil
}

// idleStreams measures each proxy with many silent streams open, each of a session of its own.
func (b *bench) idleStreams() error {
	if !b.canWatchProcesses() {
		return nil
	}
	resident := make([]float64, len(b.wrappers))
	for w := agentgate; w < len(b.wrappers); w++ {
		if err := b.connect(w); err != nil {
			return err
		}
		p := b.peers[0]
		opened, err := p.withStreams(func() {
			time.Sleep(b.idle)
			resident[w] = megabytes(p.cmd.Process.Pid, "Rss")
		})
		if err != nil {
			return err
		}
		if opened < b.streams {
			b.printOwn(b.row.name, "%s opened only %d streams, and is shown as 0", b.wrappers[w].name, opened)
		}
		b.closePeers()
	}
	b.printRow(fmt.Sprintf("%d idle streams", b.streams), "%.1f MB", resident)
	return nil
}

// withStreams measures only if all the streams open.
func (p *peer) withStreams(measure func()) (opened int, err error) {
	for ; opened < p.b.streams; opened++ {
		stream, err := dial(p.link.address)
		if err != nil {
			return opened, err
		}
		defer stream.conn.Close()
		if !stream.listen(strconv.Itoa(opened)) {
			return opened, nil
		}
	}
	measure()
	return opened, nil
}

// serveHTTP answers each POST with JSON, and each GET with a stream that falls silent.
func serveHTTP(address string, answer func(reply, request []byte) []byte) error {
	var request bytes.Buffer // one client posts, a call at a time
	var reply []byte
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // streams need no timeout
		if r.Method == http.MethodGet {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"open"}}`+"\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		}
		request.Reset()
		_, _ = request.ReadFrom(r.Body)
		if reply = answer(reply[:0], request.Bytes()); len(reply) == 0 {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = w.Write(reply)
	}))
}
