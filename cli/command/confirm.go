package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strings"

	"connectrpc.com/connect/v2"

	"github.com/agentgate-mcp/agentgate/internal/confirm"
)

// confirmed lasts for the process, so that a command asks once.
var confirmed bool

// confirmingClient repeats a request that the daemon wants a person to confirm.
type confirmingClient struct{ *http.Client }

func (c confirmingClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.Client.Do(request)
	if err != nil || response.Header.Get(confirm.Needed) == "" {
		return response, err
	}
	if !confirmed {
		if confirmed, err = askAtTerminal(request.Context(), response.Header.Get(confirm.Needed)); err != nil {
			return response, nil // with nobody to ask, the daemon's refusal stands
		}
	}
	_ = response.Body.Close()
	if !confirmed {
		return nil, connect.NewError(connect.CodePermissionDenied, "not confirmed; nothing was changed")
	}
	again := request.Clone(request.Context())
	again.Header.Set(confirm.Given, "1")
	if again.Body, err = request.GetBody(); err != nil {
		return nil, err
	}
	return c.Client.Do(again)
}

func askAtTerminal(ctx context.Context, why string) (yes bool, err error) {
	in, out, err := openTerminal()
	if err != nil {
		return false, err
	}
	defer in.Close()
	defer out.Close()
	fmt.Fprintf(out, "%s\nType yes to confirm: ", why)
	return strings.EqualFold(readLine(ctx, bufio.NewReader(in)), "yes"), nil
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
