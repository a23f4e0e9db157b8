package offer

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

const offersTools = `"result":{"capabilities":{"tools":{}}}`

// askServer asks a server that answers each method with the given result or error.
func askServer(t *testing.T, answers map[string]string) (map[string][]string, error) {
	t.Helper()
	requests, input := io.Pipe()
	output, replies := io.Pipe()
	go func() {
		for lines := bufio.NewScanner(requests); lines.Scan(); {
			if request, _ := jsontree.Parse(lines.Bytes(), jsontree.DefaultDepth); request.Get("id").Exists() {
				fmt.Fprintf(replies, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.Get("id").Raw(), answers[request.Get("method").Text()])
			}
		}
	}()
	return Ask(t.Context(), input, output, framing.Line, "")
}

func TestAServerThatRefusesTheHandshakeIsAskedAsAModernOne(t *testing.T) {
	names, err := askServer(t, map[string]string{
		"initialize": `"error":{"code":-32601}`, "server/discover": offersTools, "tools/list": `"result":{"tools":[{"name":"a"}]}`,
	})
	if err != nil || !slices.Equal(names["tools"], []string{"a"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestAnEmptyCursorEndsOnlyALegacyList(t *testing.T) {
	answers := map[string]string{"initialize": offersTools, "server/discover": offersTools, "tools/list": `"result":{"tools":[],"nextCursor":""}`}
	if _, err := askServer(t, answers); err != nil {
		t.Error(err)
	}
	answers["initialize"] = `"error":{"code":-32601}`
	if _, err := askServer(t, answers); err == nil || !strings.Contains(err.Error(), "pages") {
		t.Errorf("the cursor was not followed: %v", err)
	}
}

func TestAListThatNeverEndsIsAnError(t *testing.T) {
	for want, name := range map[string]string{"more than 1000 pages": "a", "more than 64 MiB": strings.Repeat("a", 1<<20)} {
		_, err := askServer(t, map[string]string{"initialize": offersTools, "tools/list": `"result":{"tools":[{"name":"` + name + `"}],"nextCursor":"again"}`})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
