package relay

import "sync"

// A reader waits while this many of its messages, or bytes, are still on their way.
const (
	MaxQueued      = 1024
	MaxQueuedBytes = 64 << 20
)

// A lane lets messages, each on its own goroutine, pass one point in the order in
// which they entered.
type lane struct {
	mu           sync.Mutex
	last         *turn
	count, bytes int
	room         chan struct{} // closed when a turn is given up; nil unless someone waits
}

// A turn is a place in a lane. The zero turn is in none, and never waits.
type turn struct {
	lane          *lane
	ahead, behind *turn
	first         chan struct{} // closed on reaching the front; nil if it began there
	size          int
}

func (t *turn) enter(l *lane, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*t = turn{lane: l, ahead: l.last, size: size}
	if t.ahead != nil {
		t.ahead.behind, t.first = t, make(chan struct{})
	}
	l.last, l.count, l.bytes = t, l.count+1, l.bytes+size
}

func (t *turn) wait() {
	if t.first != nil {
		<-t.first
	}
}

// leave gives up the place, at the front or not. It may be called again.
func (t *turn) leave() {
	l := t.lane
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.ahead != nil {
		t.ahead.behind = t.behind
	}
	if t.behind == nil {
		l.last = t.ahead
	} else if t.behind.ahead = t.ahead; t.ahead == nil {
		close(t.behind.first)
	}
	l.count, l.bytes = l.count-1, l.bytes-t.size
	if l.room != nil {
		close(l.room)
		l.room = nil
	}
	*t = turn{}
}

func (l *lane) awaitRoom() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.count >= MaxQueued || l.bytes >= MaxQueuedBytes {
		if l.room == nil {
			l.room = make(chan struct{})
		}
		room := l.room
		l.mu.Unlock()
		<-room
		l.mu.Lock()
	}
}

// A place is one message's turns on its way through the relay. With two lanes, many
// messages can await the daemon at once, and yet be put to it, and sent, in order.
type place struct{ asking, sending turn }

func (p *place) enter(d *direction, size int) {
	p.asking.enter(&d.asking, size)
	p.sending.enter(&d.sending, size)
}

func (p *place) leave() {
	p.asking.leave()
	p.sending.leave()
}
