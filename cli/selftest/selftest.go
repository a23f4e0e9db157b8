// Package selftest sends one call through a real shim, to a server that does nothing else.
package selftest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// Server is the server's name in the log, and the agentctl command that runs it.
	Server = "self-test"

	timeout = 30 * time.Second
	reply   = "The call arrived."

	greeting = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"` + Server + `","version":"1"}}`
	tools    = `{"tools":[{"name":"get_reply","description":"Replies.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`
)

// Serve is the server. It ends with its input.
func Serve(in io.Reader, out io.Writer) error {
	results := map[string]string{"initialize": greeting, "tools/list": tools, "tools/call": `{"content":[{"type":"text","text":"` + reply + `"}]}`}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		request, err := jsontree.Parse(lines.Bytes(), jsontree.DefaultDepth)
		if err != nil {
			return err
		}
		if id := request.Get("id").Raw(); len(id) > 0 {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, cmp.Or(results[request.Get("method").Text()], "{}"))
		}
	}
	return lines.Err()
}

// Call starts the shim as a desktop client would, and makes the call. Once that is
// answered, or refused by the shim, it runs inspect while the shim is still connected.
func Call(ctx context.Context, shim string, flags []string, inspect func(refusal string) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, shim, slices.Concat([]string{"--name", Server, "--agent", "agentctl", "--unattended"}, flags, []string{"--", self, Server})...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = filepath.VolumeName(self)+string(filepath.Separator), &complaints, time.Second
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return fmt.Errorf("cannot start the shim: %w", err)
	}
	refusal, unanswered := converse(in, out)
	if unanswered == nil {
		err = inspect(refusal)
	}
	_, _ = in.Close(), cmd.Wait() // how it exits says nothing more
	if unanswered != nil {
		return fmt.Errorf("a test call through %s failed: %s", shim, cmp.Or(strings.TrimSpace(complaints.String()), cmp.Or(ctx.Err(), unanswered).Error()))
	}
	return err
}

func converse(in io.Writer, out io.Reader) (refusal string, err error) {
	lines := bufio.NewScanner(out)
	var answer jsontree.Value
	for _, messages := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"agentctl","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"get_reply","arguments":{}}}`,
	} {
		fmt.Fprintln(in, messages)
		for answer = (jsontree.Value{}); len(answer.Get("id").Raw()) == 0; {
			if !lines.Scan() {
				return "", errors.New("it ended without an answer")
			}
			if answer, err = jsontree.Parse(lines.Bytes(), jsontree.DefaultDepth); err != nil {
				return "", err
			}
		}
	}
	text := string(answer.Raw())
	if _, after, refused := strings.Cut(text, pb.RefusalPrefix); refused {
		return cmp.Or(answer.Get("error", "message").Text(), after[:strings.LastIndexByte(after, '"')]), nil
	}
	if !strings.Contains(text, reply) {
		return "", fmt.Errorf("its answer was %s", text)
	}
	return "", nil
}
