package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// Keys pressed this soon after a call appears, or after a key that answers
	// nothing, were meant for something else.
	armingTime = 400 * time.Millisecond

	eraseLine = "\r\x1b[K"
	ctrlC     = 3
	ctrlD     = 4
)

func newWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Answer each call as it comes, with one key",
		Long:  "Answer each call as it comes, with one key. Enter denies.\nWith --json, print each approval as it comes, and ask nothing.",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := daemon(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printApprovalsAsTheyCome(cmd.Context(), client, cmd.OutOrStdout())
		}
		return promptForApprovals(cmd.Context(), client)
	}
	return cmd
}

// followApprovals sends the pending approvals whenever they may have changed, across
// restarts of the daemon. It fails only if it cannot begin.
func followApprovals(ctx context.Context, client controlClient) (<-chan []*pb.Approval, error) {
	first, err := client.ListApprovals(ctx, &pb.ListApprovalsRequest{})
	if err != nil {
		return nil, err
	}
	latest := make(chan []*pb.Approval, 1)
	latest <- first.GetApprovals()
	follow := func() {
		stream, err := client.WatchState(ctx, &pb.WatchStateRequest{ShowsApprovals: true})
		if err != nil {
			return
		}
		_ = receiveAll(stream, func(*pb.WatchStateResponse) error { // whatever ends it, the watch starts again
			pending, err := client.ListApprovals(ctx, &pb.ListApprovalsRequest{})
			if err != nil {
				return err
			}
			select {
			case latest <- pending.GetApprovals():
			case <-ctx.Done():
			}
			return nil
		})
	}
	go func() {
		defer close(latest)
		for ctx.Err() == nil {
			follow()
			select {
			case <-ctx.Done():
			case <-time.After(reconnectInterval):
			}
		}
	}()
	return latest, nil
}

func printApprovalsAsTheyCome(ctx context.Context, client controlClient, w io.Writer) error {
	updates, err := followApprovals(ctx, client)
	if err != nil {
		return err
	}
	var printed []*pb.Approval
	for pending := range updates {
		fresh := slices.DeleteFunc(slices.Clone(pending), func(a *pb.Approval) bool { return approvalIn(printed, a.GetId()) != nil })
		if err := printJSON(w, fresh...); err != nil {
			return err
		}
		printed = pending
	}
	return nil
}

// prompter asks about one approval at a time.
type prompter struct {
	client  controlClient
	keys    keyboard
	screen  *term.Terminal
	updates <-chan []*pb.Approval
	pending []*pb.Approval
	// done holds the ids that were answered or skipped here.
	done map[string]bool
}

// A press is one byte of input.
type press struct {
	key byte
	// alone is false within pasted text, and within the sequence of a special key.
	alone bool
}

// keyboard is the keys pressed, one at a time.
type keyboard chan press

func (k keyboard) listen(to io.Reader) {
	defer close(k)
	for input := make([]byte, 4096); ; {
		n, err := to.Read(input)
		if err != nil {
			return
		}
		for _, key := range input[:n] {
			k <- press{key, n == 1}
		}
	}
}

func (k keyboard) Read(into []byte) (int, error) {
	pressed, ok := <-k
	if !ok {
		return 0, io.EOF
	}
	return copy(into, []byte{pressed.key}), nil
}

var errQuit = errors.New("quit")

func promptForApprovals(ctx context.Context, client controlClient) error {
	in, out, err := openTerminal()
	if err != nil {
		return errors.New("watch needs a terminal; without one, use --json, or approvals list")
	}
	defer out.Close()
	state, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return err
	}
	defer term.Restore(int(in.Fd()), state) //nolint:errcheck // the terminal may have gone
	confirmed = true                        // every answer is typed at the terminal

	p := &prompter{client: client, keys: make(keyboard), done: map[string]bool{}}
	p.screen = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{p.keys, out}, "Reason: ")
	go p.keys.listen(in)
	if p.updates, err = followApprovals(ctx, client); err != nil {
		return err
	}
	p.pending = <-p.updates
	for err == nil {
		if i := slices.IndexFunc(p.pending, func(a *pb.Approval) bool { return !p.done[a.GetId()] }); i >= 0 {
			err = p.prompt(ctx, p.pending[i])
		} else {
			err = p.idle()
		}
	}
	fmt.Fprint(p.screen, eraseLine)
	if errors.Is(err, errQuit) || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// next waits for a key, a change or the timer. The key is zero for the last two.
func (p *prompter) next(timer <-chan time.Time) (pressed press, err error) {
	open := true
	select {
	case pressed, open = <-p.keys:
	case p.pending, open = <-p.updates:
	case <-timer:
	}
	if !open || pressed == (press{'q', true}) || pressed.key == ctrlC || pressed.key == ctrlD {
		return press{}, errQuit
	}
	return pressed, nil
}

func (p *prompter) idle() error {
	fmt.Fprint(p.screen, eraseLine, "Waiting for calls that need approval. q quits.")
	_, err := p.next(nil)
	return err
}

func (p *prompter) prompt(ctx context.Context, a *pb.Approval) error {
	fmt.Fprint(p.screen, eraseLine, "\a\n", strings.Repeat("─", 72), "\n")
	if err := printApproval(p.screen, a); err != nil {
		return err
	}
	fmt.Fprintf(p.screen, "\nEnter deny · r deny with a reason · k skip · q quit\n%s\n", joinPresent(" · ", "y approve once",
		when(a.GetSessionScope() != "", "s for the session"), when(a.GetAlwaysRule() != "", "a always"),
		when(a.GetOffersFalseAlarm(), "f approve, as a false alarm")))
	for armed := time.Now().Add(armingTime); approvalIn(p.pending, a.GetId()) != nil; {
		wait := time.Until(armed)
		listening := wait <= 0
		if listening {
			wait = time.Second
			fmt.Fprintf(p.screen, "%sAnswer %s (%s left%s): ", eraseLine, a.GetId(), timeLeft(a), when(len(p.pending) > 1, fmt.Sprintf(", %d pending", len(p.pending))))
		}
		pressed, err := p.next(time.After(wait))
		if err != nil {
			return err
		}
		if listening && pressed == (press{'k', true}) {
			p.done[a.GetId()] = true
			fmt.Fprintln(p.screen, eraseLine+"Skipped; it is still pending.")
			return nil
		}
		if request := answerFor(a, pressed.key); listening && request != nil && (pressed.alone || !request.GetApprove()) {
			return p.send(ctx, request, pressed.key == 'r')
		}
		if pressed.key != 0 {
			armed = time.Now().Add(armingTime)
		}
	}
	fmt.Fprintf(p.screen, "%s%s is no longer pending.\n", eraseLine, a.GetId())
	return nil
}

// answerFor is nil for a key that answers nothing.
func answerFor(a *pb.Approval, key byte) *pb.AnswerApprovalRequest {
	request := &pb.AnswerApprovalRequest{Id: a.GetId(), Approve: true}
	switch {
	case key == 'y':
	case key == 's' && a.GetSessionScope() != "":
		request.Scope = pb.ScopeSession
	case key == 'a' && a.GetAlwaysRule() != "":
		request.Scope = pb.ScopeAlways
	case key == 'f' && a.GetOffersFalseAlarm():
		request.FalseAlarm = true
	case strings.IndexByte("\r\nnr", key) >= 0:
		request.Approve = false
	default:
		return nil
	}
	return request
}

func (p *prompter) send(ctx context.Context, request *pb.AnswerApprovalRequest, withReason bool) (err error) {
	fmt.Fprint(p.screen, eraseLine)
	if withReason {
		if request.Reason, err = p.screen.ReadLine(); err != nil {
			return err
		}
	}
	result := describeAnswer(request)
	if _, err := p.client.AnswerApproval(ctx, request); err != nil {
		result = "Not answered: " + termtext.Line(plainMessage(err))
	} else {
		p.done[request.GetId()] = true
	}
	_, err = fmt.Fprintln(p.screen, result)
	return err
}
