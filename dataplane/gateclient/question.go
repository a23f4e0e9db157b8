package gateclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// ErrStalled means that the daemon's answer did not come in time.
var ErrStalled = errors.New("the daemon did not answer")

// The daemon gets a second more than AnswerTimeout for each so many bytes of
// arguments that it has before it. A busy machine still scans faster than this.
const bytesPerSecond = 2 << 20

// Question is something sent to the daemon that awaits its answer. While one is
// open, the Stream starts the daemon if none runs. Wait must be called, once.
type Question struct {
	// Key names the question within its connection.
	Key uint64

	stream  *Stream
	message *pb.RelayMessage // nil when the question is for Settings
	asked   time.Time
	allowed time.Duration
	holds   chan *pb.Hold // calls only
	done    chan struct{}

	answer *pb.DaemonMessage
	err    error
}

// Judge asks for a Verdict.
func (s *Stream) Judge(call *pb.Call) *Question {
	return s.ask(&call.Key, &pb.RelayMessage{Body: &pb.RelayMessage_Call{Call: call}})
}

// Select asks for a Selection.
func (s *Stream) Select(listing *pb.Listing) *Question {
	return s.ask(&listing.Key, &pb.RelayMessage{Body: &pb.RelayMessage_Listing{Listing: listing}})
}

// Report asks for a Receipt.
func (s *Stream) Report(report *pb.Report) *Question {
	return s.ask(&report.Key, &pb.RelayMessage{Body: &pb.RelayMessage_Report{Report: report}})
}

// Greet waits until a daemon is attached and the Listener has had its Settings.
func (s *Stream) Greet(ctx context.Context) error {
	_, err := s.ask(new(uint64), nil).Wait(ctx, nil)
	return err
}

func (s *Stream) ask(key *uint64, message *pb.RelayMessage) *Question {
	q := &Question{stream: s, message: message, asked: time.Now(), done: make(chan struct{})}
	if message.GetCall() != nil {
		q.holds = make(chan *pb.Hold, 1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	q.Key = s.nextKey()
	*key = q.Key
	s.open[q.Key] = q
	s.openBytes += q.size()
	q.allowed = AnswerTimeout + time.Duration(s.openBytes/bytesPerSecond)*time.Second
	switch {
	case s.closing:
		q.settle(nil, errClosed)
	case message != nil:
		s.send(message)
	case s.greeted:
		q.settle(nil, nil)
	default:
		s.kick()
	}
	return q
}

func (q *Question) size() int { return len(q.message.GetCall().GetArguments()) }

// Wait returns the answer. It calls held, if not nil, each time that a daemon says
// the call waits for a person. After an error a call has been withdrawn, and must
// not be forwarded.
func (q *Question) Wait(ctx context.Context, held func(*pb.Hold)) (*pb.DaemonMessage, error) {
	deadline := time.NewTimer(q.allowed - time.Since(q.asked))
	defer deadline.Stop()
	for {
		select {
		case <-q.done:
			return q.answer, q.err
		case hold := <-q.holds:
			deadline.Reset(time.Duration(hold.WaitMs)*time.Millisecond + q.allowed)
			if held != nil {
				held(hold)
			}
		case <-deadline.C:
			q.giveUp(fmt.Errorf("%w within %d s", ErrStalled, q.allowed/time.Second))
		case <-ctx.Done():
			q.giveUp(context.Cause(ctx))
		}
	}
}

// Withdraw says that a call will not be forwarded after all.
func (q *Question) Withdraw() {
	q.stream.mu.Lock()
	defer q.stream.mu.Unlock()
	q.withdraw()
}

func (q *Question) withdraw() {
	if len(q.stream.queue) < MaxBacklog {
		q.stream.send(&pb.RelayMessage{Body: &pb.RelayMessage_Withdrawal{Withdrawal: &pb.Withdrawal{Key: q.Key}}})
	}
}

func (q *Question) giveUp(cause error) {
	q.stream.mu.Lock()
	defer q.stream.mu.Unlock()
	if q.stream.open[q.Key] != nil {
		q.fail(cause)
	}
}

// fail ends an open question. The caller holds the stream's lock.
func (q *Question) fail(cause error) {
	s := q.stream
	s.queue = slices.DeleteFunc(s.queue, func(queued *pb.RelayMessage) bool { return queued == q.message })
	if q.message.GetCall() != nil {
		q.withdraw()
	}
	q.settle(nil, cause)
}

// settle ends an open question. The caller holds the stream's lock.
func (q *Question) settle(answer *pb.DaemonMessage, err error) {
	delete(q.stream.open, q.Key)
	q.stream.openBytes -= q.size()
	q.answer, q.err = answer, err
	close(q.done)
}
