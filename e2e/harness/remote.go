package harness

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Serve runs an HTTP server on loopback until the test ends, and returns its URL.
func (w *World) Serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	w.t.Cleanup(func() {
		_ = server.Config.Close() // ends open streams, for which Close would wait
		server.Close()
	})
	return server.URL
}

// Remote starts the server behind HTTP, for one client, and returns its URL. A GET
// with no session opens the HTTP+SSE transport; all else is Streamable HTTP.
func (f *Fixture) Remote() string {
	f.w.t.Helper()
	server := f.w.Client().Start(f.Command...)
	b := &bridge{server: Lines(server.Stdout, server.Stdin)}
	go b.distribute()
	return f.w.Serve(b.handle)
}

// A bridge gives each line of a stdio server to the stream of the request that it
// answers, or else to the stream that was opened last.
type bridge struct {
	server  Transport
	sending sync.Mutex

	mu      sync.Mutex
	streams []*bridgeStream
}

type bridgeStream struct {
	id    JSON
	w     http.ResponseWriter
	ended chan struct{}
}

func (b *bridge) handle(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	message := ParseMessage(body)
	if message.Method == "initialize" && r.URL.Path != "/messages" {
		w.Header().Set("Mcp-Session-Id", "only")
	}
	if r.Method == http.MethodPost && (message.Method == "" || message.ID == "" || r.URL.Path == "/messages") {
		b.send(body)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	stream := &bridgeStream{message.ID, w, make(chan struct{})}
	b.mu.Lock()
	b.streams = append(b.streams, stream)
	if r.Method == http.MethodGet && r.Header.Get("Mcp-Session-Id") == "" {
		WriteEvents(w, "event: endpoint\ndata: /messages\n\n")
	}
	b.mu.Unlock()
	b.send(body)
	b.mu.Lock()
	WriteEvents(w, "")
	b.mu.Unlock()
	select {
	case <-stream.ended:
	case <-r.Context().Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		b.streams = slices.DeleteFunc(b.streams, func(s *bridgeStream) bool { return s == stream })
	}
}

func (b *bridge) send(message []byte) {
	b.sending.Lock()
	defer b.sending.Unlock()
	if len(message) > 0 {
		_ = b.server.Send(message)
	}
}

func (b *bridge) distribute() {
	for {
		line, err := b.server.Receive()
		if err != nil {
			return
		}
		message := ParseMessage(line)
		b.mu.Lock()
		i := slices.IndexFunc(b.streams, func(s *bridgeStream) bool { return s.id != "" && replyTo(s.id)(message) })
		if i >= 0 {
			WriteEvents(b.streams[i].w, "data: "+string(line)+"\n\n")
			close(b.streams[i].ended)
			b.streams = slices.Delete(b.streams, i, i+1)
		} else if len(b.streams) > 0 {
			WriteEvents(b.streams[len(b.streams)-1].w, "data: "+string(line)+"\n\n")
		}
		b.mu.Unlock()
	}
}
