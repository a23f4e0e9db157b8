package stdio

import (
	"io"
	"runtime"
	"sync"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
	"github.com/agentgate-mcp/agentgate/internal/memory"
)

// MaxUnread is how many bytes wait for a side that is slow to read, before the
// other side's output is left unread too.
const MaxUnread = 16 << 20

// An outbox writes to one side on a goroutine of its own, so that a side that does
// not read holds up nothing but what is addressed to it.
type outbox struct {
	writer *framing.Writer
	done   chan struct{} // closed when it has written its last, or a write has failed

	mu      sync.Mutex
	changed sync.Cond
	queue   [][]byte
	unread  int
	closed  bool
}

// newOutbox closes output when it is done.
func newOutbox(output io.WriteCloser, format func() framing.Format) *outbox {
	o := &outbox{writer: framing.NewWriter(output, format), done: make(chan struct{})}
	o.changed.L = &o.mu
	go func() {
		o.run()
		o.close()
		_ = output.Close()
		close(o.done)
	}()
	return o
}

func (o *outbox) send(m relay.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.queue, o.unread = append(o.queue, m.Data), o.unread+len(m.Data)
		o.changed.Broadcast()
	}
}

// close takes no more messages. Those that it has are still written.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Broadcast()
}

func (o *outbox) awaitRoom() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.unread >= MaxUnread && !o.closed {
		o.changed.Wait()
	}
}

func (o *outbox) run() {
	for written := 0; ; {
		batch := o.next(written)
		written = 0
		for _, data := range batch {
			o.writer.Write(data)
			written += len(data)
		}
		if o.writer.Flush() != nil || len(batch) == 0 {
			return
		}
		memory.Done(written)
	}
}

// next waits for messages, and returns none once the outbox is closed and empty.
func (o *outbox) next(written int) [][]byte {
	o.mu.Lock()
	o.unread -= written
	o.changed.Broadcast()
	for len(o.queue) == 0 && !o.closed {
		o.changed.Wait()
	}
	o.mu.Unlock()
	runtime.Gosched() // messages that are ready together go in one write
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.queue
	o.queue = nil
	return batch
}
