package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"connectrpc.com/connect"

	"github.com/agentgate-mcp/agentgate/internal/confirm"
)

// confirmed lasts for the process, so that a command asks once.
var confirmed bool

// confirmWhenAsked repeats a request that the daemon wants a person to confirm.
func confirmWhenAsked(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if err := confirmIfNeeded(ctx, err); err != nil {
			return nil, err
		}
		if err == nil {
			return response, nil
		}
		request.Header().Set(confirm.Given, "1")
		return next(ctx, request)
	}
}

// confirmIfNeeded returns err, unless it asks for a confirmation that the person then gives.
func confirmIfNeeded(ctx context.Context, err error) error {
	var remote *connect.Error
	if !errors.As(err, &remote) || remote.Meta().Get(confirm.Needed) == "" {
		return err
	}
	if confirmed {
		return nil
	}
	in, out, err := openTerminal()
	if err != nil {
		return remote
	}
	defer in.Close()
	defer out.Close()
	fmt.Fprintf(out, "%s\nType yes to confirm: ", remote.Meta().Get(confirm.Needed))
	if confirmed = strings.EqualFold(readLine(ctx, bufio.NewReader(in)), "yes"); !confirmed {
		return errors.New("not confirmed; nothing was changed")
	}
	return nil
}

// openTerminal opens the controlling terminal, not standard input, which whoever
// started this process controls.
func openTerminal() (in, out *os.File, err error) {
	inPath, outPath := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		inPath, outPath = "CONIN$", "CONOUT$"
	}
	if in, err = os.OpenFile(inPath, os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if out, err = os.OpenFile(outPath, os.O_WRONLY, 0); err != nil {
		return nil, nil, errors.Join(err, in.Close())
	}
	return in, out, nil
}
