package relay

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Often enough for any client that resets its timeout on progress.
const progressInterval = 5 * time.Second

// A hold is a call's wait for a person.
type hold struct {
	request *request
	stop    context.CancelFunc // nil until it begins
	waiting sync.WaitGroup
}

// begin lets later messages pass, and keeps the client from giving up.
func (h *hold) begin(notice *pb.Hold) {
	if h.stop != nil {
		return
	}
	r := h.request
	r.place.leave()
	if r.delivery.Held != nil {
		r.delivery.Held()
	}
	var ctx context.Context
	ctx, h.stop = context.WithCancel(context.Background())
	r.tick(notice.Message)
	h.waiting.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				r.tick(notice.Message)
			case <-r.x.holding.Done():
				r.cancel(errClientGone)
				return
			case <-ctx.Done():
				return
			}
		}
	})
}

// end puts the call back in line, so that a cancellation cannot overtake it.
func (h *hold) end() {
	if h.stop == nil {
		return
	}
	h.stop()
	h.waiting.Wait()
	r := h.request
	outward, _ := r.x.directions(r.fromServer)
	r.place.sending.enter(&outward.sending, len(r.raw))
}

func (m *message) progressToken() []byte {
	token := m.params.Get("_meta", "progressToken")
	if token.Kind() != jsontree.String && token.Kind() != jsontree.Number {
		return nil
	}
	return token.Raw()
}

// tick sends the next of the values 0, 1, 2 and so on, if the call asked for progress.
func (r *request) tick(message string) {
	token := r.progressToken()
	if token == nil || r.id == nil || r.ctx.Err() != nil {
		return
	}
	params := object("progressToken", string(token), "progress", strconv.Itoa(r.ticks), "message", quote(message))
	r.ticks++
	r.x.mu.Lock()
	r.x.offsets.put(keyOf(token), r.ticks)
	r.x.mu.Unlock()
	r.delivery.Back(notification(methodProgress, params))
}

// offsetProgress lifts a server's progress above the relay's ticks, since it must rise.
func (r *request) offsetProgress() (edits []jsontree.Edit) {
	if r.method != methodProgress {
		return nil
	}
	r.x.mu.Lock()
	offset, held := r.x.offsets.get(keyOf(r.params.Get("progressToken").Raw()))
	r.x.mu.Unlock()
	for _, name := range []string{"progress", "total"} {
		value := r.params.Get(name)
		if number, err := strconv.ParseFloat(string(value.Raw()), 64); held && err == nil {
			edits = append(edits, value.Replace(strconv.AppendFloat(nil, number+float64(offset), 'f', -1, 64)))
		}
	}
	return edits
}
