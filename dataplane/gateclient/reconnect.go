package gateclient

import (
	"context"
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Pauses between attempts to attach. A waiting question cuts them to the shortest.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 5 * time.Second
)

var errClosed = errors.New("the connection is closing")

// run attaches to one daemon after another. It starts one only at first and for
// an open question, so that a daemon that was stopped on purpose stays stopped.
func (s *Stream) run(ctx context.Context) {
	defer close(s.finished)
	defer s.failAll(errClosed)
	for start, pause, goOn := true, shortestPause, true; goOn; pause = min(2*pause, longestPause) {
		err := s.serve(ctx, start)
		s.mu.Lock()
		if s.greeted {
			s.greeted, pause = false, shortestPause
		}
		s.mu.Unlock()
		if cause := lasting(err); cause != nil && start {
			s.failAll(cause)
		}
		start, goOn = s.rest(pause)
	}
}

// lasting returns why attaching failed, unless trying again at once may cure it.
func lasting(err error) error {
	if _, unreachable := errors.AsType[*dialError](err); unreachable {
		return err
	}
	switch status.Code(err) {
	case codes.OK, codes.Unavailable, codes.Canceled:
		return nil
	default:
		return errors.New("the daemon refused this connection: " + status.Convert(err).Message())
	}
}

// rest waits out a pause, and reports whether a question needs a daemon.
func (s *Stream) rest(pause time.Duration) (needed, goOn bool) {
	time.Sleep(shortestPause)
	timer := time.NewTimer(pause - shortestPause)
	defer timer.Stop()
	for {
		s.mu.Lock()
		needed, closing := len(s.open) > 0, s.closing
		s.mu.Unlock()
		if needed || closing {
			return needed, !closing
		}
		select {
		case <-s.wake:
		case <-timer.C:
			return false, true
		}
	}
}

func (s *Stream) failAll(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.open {
		q.fail(cause)
	}
}

// serve sends to one daemon, and returns when that stream has ended.
func (s *Stream) serve(ctx context.Context, start bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.daemon.attach(ctx, start)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- s.receive(stream) }()
	s.recapitulate()
	for {
		select {
		case err := <-ended:
			return err
		case <-s.wake:
		}
		runtime.Gosched() // calls that arrived together travel together
		s.mu.Lock()
		batch, closing := s.queue, s.closing
		s.queue = nil
		s.delayed.Stop()
		s.mu.Unlock()
		if len(batch) > 0 && stream.Send(&pb.AttachRequest{Messages: batch}) != nil {
			return <-ended
		}
		if closing {
			_ = stream.CloseSend()
			return <-ended
		}
	}
}

// recapitulate queues all that a daemon must know, in place of what was unsent.
func (s *Stream) recapitulate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	unsent := s.queue
	s.queue = nil
	s.send(&pb.RelayMessage{Body: &pb.RelayMessage_Hello{Hello: proto.CloneOf(s.hello)}})
	s.hello.Resumed = true
	if s.clientInfo != nil {
		s.send(&pb.RelayMessage{Body: &pb.RelayMessage_ClientInfo{ClientInfo: s.clientInfo}})
	}
	for _, pages := range s.listings {
		s.queue = append(s.queue, pages...)
	}
	s.queue = append(s.queue, s.outcomes...)
	for _, message := range unsent {
		if message.GetCall().GetFault() != "" || message.GetWithdrawal() != nil || message.GetReport().GetContainment() != nil {
			s.send(message)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.open)) {
		q := s.open[key]
		if call := q.message.GetCall(); call != nil {
			call.WaitedMs = uint32(time.Since(q.asked).Milliseconds())
		}
		if q.message != nil {
			s.send(q.message)
		}
	}
}

func (s *Stream) receive(stream attachment) error {
	var committed uint64
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if response.CommittedOutcomes > committed {
			s.mu.Lock()
			s.outcomes = slices.Delete(s.outcomes, 0, int(min(response.CommittedOutcomes-committed, uint64(len(s.outcomes)))))
			s.mu.Unlock()
			committed = response.CommittedOutcomes
		}
		for _, message := range response.Messages {
			s.dispatch(message)
		}
	}
}

func (s *Stream) dispatch(message *pb.DaemonMessage) {
	switch body := message.Body.(type) {
	case *pb.DaemonMessage_Settings:
		s.listener.ApplySettings(body.Settings)
		s.endGreetings()
	case *pb.DaemonMessage_ListsChanged:
		s.listener.ListsChanged(body.ListsChanged.GetKinds())
	case *pb.DaemonMessage_Hold:
		s.hold(body.Hold)
	case *pb.DaemonMessage_Verdict:
		s.answer(body.Verdict.GetKey(), message)
	case *pb.DaemonMessage_Selection:
		s.answer(body.Selection.GetKey(), message)
	case *pb.DaemonMessage_Receipt:
		s.answer(body.Receipt.GetKey(), message)
	}
}

func (s *Stream) endGreetings() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.greeted = true
	for _, q := range s.open {
		if q.message == nil {
			q.settle(nil, nil)
		}
	}
}

func (s *Stream) hold(hold *pb.Hold) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.open[hold.GetKey()]; q != nil {
		select {
		case q.holds <- hold:
		default:
		}
	}
}

func (s *Stream) answer(key uint64, answer *pb.DaemonMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.open[key]
	if q == nil {
		return
	}
	q.settle(answer, nil)
	listing := q.message.GetListing()
	if listing == nil || listing.Kind == pb.ListKind_LIST_KIND_EMBEDDED {
		return
	}
	if listing.FirstPage {
		delete(s.listings, listing.Kind)
	}
	if pages := s.listings[listing.Kind]; len(pages) < MaxPages {
		s.listings[listing.Kind] = append(pages, q.message)
	}
}
